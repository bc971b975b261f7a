#include "pipeline/transcript.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text_file.h"
#include "text/error_rate.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

bool takes_no_space(char32_t character) {
  // Chinese and Japanese punctuation, and the full-width and half-width forms, bring their own room.
  const bool wide = (character >= 0x3000 && character <= 0x303F) || (character >= 0xFF00 && character <= 0xFF9F);
  return wide || is_written_without_spaces(character);
}

int64_t milliseconds(double seconds) { return std::llround(seconds * 1000); }
double rounded(double seconds) { return static_cast<double>(milliseconds(seconds)) / 1000; }

Json segment_json(const Segment& segment) {
  Json object{{"start", rounded(segment.start)}, {"end", rounded(segment.end)}, {"text", segment.text}};
  if (!segment.language.empty()) object["language"] = segment.language;
  if (!segment.emotion.empty()) object["emotion"] = segment.emotion;
  if (!segment.event.empty()) object["event"] = segment.event;
  for (const TimedToken& token : segment.tokens) {
    object["tokens"].push_back({{"piece", token.piece}, {"start", rounded(token.start)}});
  }
  return object;
}

std::string to_json(const Transcript& transcript, int indent) {
  Json object{{"file", transcript.file},
              {"text", transcript.text},
              {"language", transcript.language.empty() ? Json() : Json(transcript.language)},
              {"duration", rounded(transcript.duration)},
              {"segments", Json::array()}};
  for (const Segment& segment : transcript.segments) object["segments"].push_back(segment_json(segment));
  return object.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

// A line break would end a cue or a row, a tab a field, and an escape would command the terminal.
std::string one_line(std::string_view text) {
  std::string line = repair_utf8(text);
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return line;
}

std::string clock_time(int64_t time, char decimal_mark) {
  return fmt("{:02}:{:02}:{:02}{}{:03}", time / 3'600'000, time / 60'000 % 60, time / 1000 % 60, decimal_mark,
             time % 1000);
}

std::string cue_times(const Segment& segment, char decimal_mark) {
  const int64_t start = milliseconds(segment.start);
  // A cue must end after it starts.
  const int64_t end = std::max(milliseconds(segment.end), start + 1);
  return fmt("{} --> {}", clock_time(start, decimal_mark), clock_time(end, decimal_mark));
}

// SRT has no escapes. An invisible word joiner keeps players from seeing a tag, a style or a line of times.
std::string srt_text(std::string_view text) {
  const std::string line = replace_all(one_line(text), "-->", "--\u2060>");
  return replace_all(replace_all(line, "<", "<\u2060"), "{\\", "{\u2060\\");
}

std::string to_srt(const Transcript& transcript) {
  std::string text;
  int number = 0;
  for (const Segment& segment : transcript.segments) {
    text += fmt("{}\n{}\n{}\n\n", ++number, cue_times(segment, ','), srt_text(segment.text));
  }
  return text;
}

std::string to_vtt(const Transcript& transcript) {
  std::string text = "WEBVTT\n\n";
  for (const Segment& segment : transcript.segments) {
    const std::string line = replace_all(one_line(segment.text), "&", "&amp;");
    text += fmt("{}\n{}\n\n", cue_times(segment, '.'), replace_all(replace_all(line, "<", "&lt;"), ">", "&gt;"));
  }
  return text;
}

// Times in milliseconds, as in Whisper's own TSV files.
std::string to_tsv(const Transcript& transcript) {
  std::string text = "start\tend\ttext\n";
  for (const Segment& segment : transcript.segments) {
    std::string field = one_line(segment.text);
    // Spreadsheets and CSV readers would take an opening quote for the start of a quoted field.
    if (field.starts_with('"')) field = fmt("\"{}\"", replace_all(field, "\"", "\"\""));
    text += fmt("{}\t{}\t{}\n", milliseconds(segment.start), milliseconds(segment.end), field);
  }
  return text;
}

}  // namespace

void append_text(std::string& text, std::string_view more) {
  constexpr size_t kMaxCharacterBytes = 4;
  if (!text.empty() && !more.empty()) {
    const std::string_view tail =
        std::string_view(text).substr(text.size() - std::min(text.size(), kMaxCharacterBytes));
    const char32_t before = to_code_points(tail).back();
    const char32_t after = to_code_points(more.substr(0, kMaxCharacterBytes)).front();
    if (!takes_no_space(before) || !takes_no_space(after)) text += ' ';
  }
  text += more;
}

const std::vector<std::string>& transcript_format_names() {
  static const std::vector<std::string> names{"txt", "json", "jsonl", "srt", "vtt", "tsv"};
  return names;
}

std::optional<TranscriptFormat> transcript_format(std::string_view name) {
  const std::vector<std::string>& names = transcript_format_names();
  const auto found = std::ranges::find(names, ascii_lower(name));
  if (found == names.end()) return std::nullopt;
  return static_cast<TranscriptFormat>(found - names.begin());
}

std::string render(const Transcript& transcript, TranscriptFormat format) {
  switch (format) {
    case TranscriptFormat::json:
      return to_json(transcript, /*indent=*/2);
    case TranscriptFormat::jsonl:
      return to_json(transcript, /*indent=*/-1);
    case TranscriptFormat::srt:
      return to_srt(transcript);
    case TranscriptFormat::vtt:
      return to_vtt(transcript);
    case TranscriptFormat::tsv:
      return to_tsv(transcript);
    case TranscriptFormat::txt:
      break;
  }
  return one_line(transcript.text) + '\n';
}

}  // namespace voxport
