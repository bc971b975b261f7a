// What was said in one recording, and the formats that it is written in.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/recognizer.h"

namespace voxport {

// A phrase whose times, its tokens' too, are seconds on the recording's own clock.
struct Segment : Phrase {
  // Empty where the model does not say.
  std::string language;
  std::string emotion;
  std::string event;
};

struct Transcript {
  std::string file;
  std::string text;
  std::string language;  // The one spoken longest, else the one asked for; may be empty.
  double duration = 0;
  std::vector<Segment> segments;
};

// With a space between, except where both sides of the seam are in scripts that use none.
void append_text(std::string& text, std::string_view more);

enum class TranscriptFormat : uint8_t { txt, json, jsonl, srt, vtt, tsv };

// The names, which are also the file extensions, in the order of the enumeration.
const std::vector<std::string>& transcript_format_names();
// In any letter case.
std::optional<TranscriptFormat> transcript_format(std::string_view name);

// Valid UTF-8 that ends in a newline, unless it is an SRT file with no cue.
std::string render(const Transcript& transcript, TranscriptFormat format);

}  // namespace voxport
