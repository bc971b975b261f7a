// Cues that people can read: short lines, a few seconds each, broken where the speech breaks.
#pragma once

#include <string>
#include <vector>

#include "base/options/table.h"
#include "pipeline/transcribe/transcript.h"

namespace voxport {

struct SubtitleOptions {
  int line_width = 42;  // A wide character, as in Chinese, counts twice.
  int lines = 2;
  double seconds = 7;
};

const OptionTable<SubtitleOptions>& subtitle_options();

struct Cue {
  // In milliseconds.
  int64_t start = 0;
  int64_t end = 0;
  std::vector<std::string> lines;
  AudioLabel label;
  std::string speaker;
};

// In order of time. A cue holds its words' times, and spans no long pause and no change of speaker; those of one label
// do not overlap. A segment without words has its text spread evenly. With `labelled`, a cue's text starts with its
// label, if any.
std::vector<Cue> make_cues(const Transcript& transcript, const SubtitleOptions& options, bool labelled);

}  // namespace voxport
