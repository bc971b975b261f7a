// Which files voxport wrote, and from what: a run that was stopped goes on, and no file is replaced that voxport did
// not write or that somebody has changed. Files are known by their content, in a log in the folder of each.
#pragma once

#include <functional>
#include <mutex>

#include "base/files/output.h"
#include "pipeline/jobs/output_log.h"
#include "pipeline/jobs/version1_records.h"

namespace voxport {

// A recipe is all that an output depends on.
enum class OutputState : uint8_t {
  absent,           // Or emptied, so that there is nothing to lose.
  finished,         // Made by this recipe.
  outdated,         // Made by another, and unchanged since.
  edited,           // Made by this recipe, and then changed.
  edited_outdated,  // Made by another, and not known to be unchanged.
  foreign,
};

// Several threads may use one at once.
class OutputRecord {
 public:
  using FindVersion1 = std::function<std::optional<Version1Entry>()>;

  // `shard` goes into the names of the logs, and may be empty.
  explicit OutputRecord(std::string shard = {}) : shard_(std::move(shard)) {}
  // For the library's calls, each of which would else read a folder's log again.
  static OutputRecord& of_this_process();

  // `find_version1` is asked about a file that this record lacks. What it proves unchanged is taken into the record.
  OutputState examine(const fs::path& file, std::string_view recipe, const Monitor& monitor,
                      const FindVersion1& find_version1 = {});

  // Gives `staged` the name `file`. An edit of just that content stays, as the finished output. Any other file that is
  // foreign or edited stays too, and is an error. With `overwrite`, none stays.
  void commit(StagedFile& staged, const fs::path& file, std::string_view recipe, bool overwrite, Monitor& monitor);
  void write(const fs::path& file, std::string_view content, std::string_view recipe, bool overwrite, Monitor& monitor);

 private:
  OutputLog& log_for(const fs::path& file);
  OutputLog::History history_of(const fs::path& file);
  void add(const fs::path& file, OutputLog::Stage stage, const std::string& content, std::string_view recipe);

  std::string shard_;
  std::mutex mutex_;
  std::map<fs::path, OutputLog> logs_;  // By folder.
};

// What the user is told of a file that stays: a note if it stands for the output, an error if it is in its way.
void note_edit(const fs::path& file, Monitor& monitor);
[[noreturn]] void fail_to_replace(const fs::path& file, OutputState state);

}  // namespace voxport
