// The formats that a transcript is written in.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/transcribe/subtitles.h"
#include "pipeline/transcribe/transcript.h"

namespace voxport {

enum class TranscriptFormat : uint8_t { txt, json, jsonl, srt, vtt, tsv, md, rttm };

// The names, which are also the file extensions, in the order of the enumeration.
const std::vector<std::string>& transcript_format_names();
// In any letter case.
std::optional<TranscriptFormat> transcript_format(std::string_view name);
// The same, but any other name is a usage error.
TranscriptFormat parse_transcript_format(std::string_view name);
// Whether it makes use of word times, which cost some models more work.
bool needs_words(TranscriptFormat format);

// Valid UTF-8 that ends in a newline, unless it is SRT with no cue or RTTM with no turn.
std::string render(const Transcript& transcript, TranscriptFormat format, const SubtitleOptions& subtitles = {});

// The parts of the json format, which events, evaluations and the server's answers share.
nlohmann::ordered_json json_of(const Word& word);
nlohmann::ordered_json json_of(const Segment& segment);
nlohmann::ordered_json json_of(std::span<const Warning> warnings);
// Valid UTF-8 that ends in a newline. Without an indent it is one line.
std::string json_text(const nlohmann::ordered_json& json, int indent = -1);

// Writes a transcript while it is being made. In txt and jsonl each segment has a line to itself; json and rttm
// cannot be written so.
class LiveRenderer {
 public:
  LiveRenderer(TranscriptFormat format, const SubtitleOptions& subtitles) : format_(format), subtitles_(subtitles) {}

  std::string add(const Transcript& part);
  // What an input without speech still needs.
  std::string finish(const Transcript& whole) const { return started_ ? "" : render(whole, format_, subtitles_); }

 private:
  TranscriptFormat format_;
  SubtitleOptions subtitles_;
  bool started_ = false;
  int64_t cues_ = 0;
};

}  // namespace voxport
