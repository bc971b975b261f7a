// Which outputs in a folder are finished, and from what, so that a run that was stopped can go on. It is a hidden file
// that only grows; each shard has its own, and reads them all.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/output.h"

namespace voxport {

class FinishedRecord {
 public:
  // `shard` goes into the file's name, and may be empty.
  FinishedRecord(fs::path folder, std::string_view shard);

  // `recipe` is all that the output depends on. An output that was edited since still counts, unless it was emptied.
  bool has(const fs::path& output, std::string_view recipe) const;
  // Writes the output, and then that it is finished.
  void write(const fs::path& output, std::string_view content, std::string_view recipe);

 private:
  struct Entry {
    int64_t time = 0;
    int64_t bytes = 0;
    std::string recipe;
  };

  void load(const fs::path& file);
  std::string key_of(const fs::path& output) const;
  void append(const std::string& key, int64_t bytes, const std::string& recipe);

  fs::path folder_;
  fs::path file_;
  std::map<std::string, Entry> entries_;
  std::optional<OutputFile> log_;
};

}  // namespace voxport
