// Who speaks from when to when, and the RTTM files that say so.
#pragma once

#include <map>

#include "audio/source.h"
#include "base/format.h"

namespace voxport {

// In seconds.
struct Turn {
  double start = 0;
  double end = 0;
  std::string speaker;
  AudioLabel label;
};

// What an RTTM calls a recording: its file's name without the extension, and with an underscore for each run of spaces.
std::string rttm_name_of(const fs::path& recording);
// Spaces in the speakers' names become underscores too.
std::string to_rttm(std::span<const Turn> turns, const fs::path& recording);
// By the recording that each line names. Errors name the line.
std::map<std::string, std::vector<Turn>> parse_rttm(std::string_view text);

}  // namespace voxport
