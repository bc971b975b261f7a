// The records of version 1, which are only read. They hold no digest of an output, so they can show that one is
// unchanged only by its inode's time of change, which no edit can leave as it was. A copied file has a new one.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/options/option.h"

namespace voxport {

// What such a record says of an output that exists.
struct Version1Entry {
  enum class Content : uint8_t { unchanged, changed, unknown };

  bool same_recipe = false;
  Content content = Content::unknown;
};

// The options as version 1 wrote them into its recipes, from those that affect the result and are not at their
// defaults. With one that version 1 did not have, no recipe matches.
std::string version1_transcript_options(NamedOptions options);
std::string version1_subtitle_options(NamedOptions options);
std::string version1_speech_options(NamedOptions options);

// That of `transcribe`: the lines that start with 1, in the logs at the top of the output folder.
class Version1Transcripts {
 public:
  explicit Version1Transcripts(fs::path folder);

  bool empty() const { return lines_.empty(); }
  std::optional<Version1Entry> find(const fs::path& output, std::string_view recipe) const;

 private:
  struct Line {
    int64_t time = 0;  // In microseconds, just after the output was written.
    int64_t bytes = 0;
    std::string recipe;
  };

  fs::path folder_;
  std::map<std::string, Line> lines_;
};

// That of `speak`: .voxport-spoken beside the output. It knows a file only by the recipe that made it.
std::optional<Version1Entry> find_version1_speech(const fs::path& output, std::string_view recipe);

}  // namespace voxport
