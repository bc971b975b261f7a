// Who speaks from when to when, and the RTTM files that say so.
#pragma once

#include <map>

#include "audio/source.h"

namespace voxport {

// In seconds.
struct Turn {
  double start = 0;
  double end = 0;
  std::string speaker;
  AudioLabel label;
};

// RTTM has spaces between its fields, so those in a name become underscores.
std::string to_rttm(std::span<const Turn> turns, std::string_view recording);
// By the recording that each line names. Errors name the line.
std::map<std::string, std::vector<Turn>> parse_rttm(std::string_view text);

}  // namespace voxport
