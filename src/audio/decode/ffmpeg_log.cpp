#include "audio/decode/ffmpeg_log.h"

#include <algorithm>

#include "base/format.h"
#include "base/utf8.h"

namespace voxport {
namespace {

constexpr size_t kMaxErrors = 3;

std::optional<std::string_view> after(std::string_view text, std::string_view marker) {
  const size_t found = text.find(marker);
  if (found == std::string_view::npos) return std::nullopt;
  return text.substr(found + marker.size());
}

std::string_view until(std::string_view text, std::string_view stops) {
  return text.substr(0, text.find_first_of(stops));
}

}  // namespace

void FfmpegLog::add(std::string_view line) {
  constexpr std::string_view kInfo = "[info] ";
  if (line.starts_with(kInfo)) {
    tagged_ = true;
    const std::string_view text = line.substr(kInfo.size());
    input_described_ = input_described_ || text.starts_with("Stream mapping:") || text.starts_with("Output #");
    if (input_described_) return;
    if (text.starts_with("  Duration: ")) add_times(text);
    if (trim(text).starts_with("Stream #0:")) add_stream(text.substr(text.find(':') + 1));
    return;
  }
  std::optional<std::string_view> error = after(line, "[error] ");
  if (!error) error = after(line, "[fatal] ");
  // The loader's complaints, and those of whatever else VOXPORT_FFMPEG names, have no level.
  if (!error && !tagged_ && !after(line, "] ")) error = line;
  tagged_ = tagged_ || line.starts_with('[');
  if (error) add_error(line, *error);
}

// As in "  Duration: 00:00:12.00, start: 1.440000, bitrate: 107 kb/s".
void FfmpegLog::add_times(std::string_view text) {
  duration_ = 0;
  for (const std::string_view field : split(until(after(text, ": ").value_or(""), ","), ':')) {
    duration_ = (60 * duration_) + parse_number(field).value_or(0);
  }
  start_ = parse_number(until(after(text, "start: ").value_or(""), ","));
}

// As in "1[0x101](eng): Audio: aac (LC), 48000 Hz, 5.1, fltp (default)".
void FfmpegLog::add_stream(std::string_view text) {
  constexpr std::string_view kTagCharacters = "abcdefghijklmnopqrstuvwxyz-_";
  constexpr size_t kMaxTagLength = 16;
  const std::optional<int64_t> index = parse_integer(until(text, "[(:"));
  const std::string_view description = after(text, ": ").value_or("");
  if (!index) return;
  if (!description.starts_with("Audio: ")) {
    const std::string_view codec = until(after(description, ": ").value_or(""), " ,");
    if (!codec.empty()) other_codecs_.emplace(codec);
    return;
  }
  const std::string tag = ascii_lower(after(until(text, ":"), "(").value_or("").substr(0, kMaxTagLength));
  streams_[*index] = {
      .track = {tag.substr(0, tag.find_first_not_of(kTagCharacters)), after(description, "(default)").has_value()},
      .layout = std::string(until(after(description, " Hz, ").value_or(""), ","))};
}

void FfmpegLog::add_error(std::string_view line, std::string_view text) {
  constexpr size_t kMaxKept = 100;
  // These repeat an earlier line, under a name that the user never gave.
  if (errors_.size() == kMaxKept || (text.starts_with("Error opening") && !errors_.empty())) return;
  // As in "[h264 @ 0x55d0] [error] no frame!".
  const std::string origin(line.find(" @ ") < line.size() - text.size() ? until(line.substr(1), " ") : "");
  const std::pair error(origin, repair_utf8(trim(text)));
  const auto alike = std::ranges::count_if(errors_, [&](const auto& each) { return each.first == origin; });
  if (std::cmp_less(alike, kMaxErrors) && std::ranges::count(errors_, error) == 0) errors_.push_back(error);
}

// To describe a video stream ffmpeg decodes a little of it, and complains if it starts between two key frames.
bool FfmpegLog::concerns_sound(std::string_view origin) const {
  // A parser has no name. Whatever it finds wrong with the sound, the decoder reports again.
  if (origin == "NULL" || origin == "extract_extradata") return false;
  return std::ranges::none_of(other_codecs_,
                              [&](const std::string& codec) { return after(origin, codec).has_value(); });
}

std::string FfmpegLog::errors() const {
  std::vector<std::string> texts;
  for (const auto& [origin, text] : errors_) {
    if (texts.size() < kMaxErrors && concerns_sound(origin) && std::ranges::count(texts, text) == 0) {
      texts.push_back(text);
    }
  }
  return join(texts, "; ");
}

std::string FfmpegLog::explain_failure() const {
  const std::string text = errors();
  if (after(text, "not on whitelist")) return "it is a playlist, or some other file that holds no sound of its own";
  if (after(text, "does not contain any stream")) return fmt("it has no sound (ffmpeg: {})", until(text, ";"));
  if (!streams_.empty()) return fmt("its sound cannot be decoded (ffmpeg: {})", text);
  return fmt("it is not audio or video, or it is damaged (ffmpeg: {})", text);
}

}  // namespace voxport
