#include "pipeline/jobs/version1_records.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/os/file_status.h"
#include "pipeline/jobs/output_log.h"

namespace voxport {
namespace {

// In microseconds: the most that is taken to lie between writing an output and recording it.
constexpr int64_t kLongestRecording = 60'000'000;

struct FileTimes {
  int64_t modified;
  int64_t changed;
};

FileTimes times_of(const fs::path& file) {
  const FileStatus status = FileStatus::of(file);
  const auto microseconds = [](FileTime time) { return (time.seconds * 1'000'000) + (time.nanoseconds / 1000); };
  return {microseconds(status.modified), microseconds(status.changed)};
}

// The lower bound is for a file that was moved in, and for a shard whose clock was ahead.
Version1Entry::Content content_by_times(const FileTimes& times, int64_t recorded) {
  const bool is_proved = times.changed <= recorded && times.modified > recorded - kLongestRecording;
  return is_proved ? Version1Entry::Content::unchanged : Version1Entry::Content::unknown;
}

// `layout` has each option as {name=default}.
std::string written_as(std::string_view layout, NamedOptions options) {
  std::string text;
  for (const std::string_view part : split(layout, '}')) {
    const size_t open = part.find('{');
    text += part.substr(0, open);
    if (open == std::string_view::npos) continue;
    const size_t sign = part.find('=');
    const auto given = options.extract(std::string(part.substr(open + 1, sign - open - 1)));
    text += given ? join(given.mapped(), "\t") : part.substr(sign + 1);
  }
  return options.empty() ? text : text + "and a later option";
}

}  // namespace

std::string version1_transcript_options(NamedOptions options) {
  return written_as(
      "{language=} {translate=false} {itn=false} {beam_size=1} {vad=true}\n{prompt=}\n{hotwords=}\n"
      "{channel=0} {raw_rate=0} {raw_channels=1}",
      std::move(options));
}

std::string version1_subtitle_options(NamedOptions options) {
  return written_as("{line_width=42} {cue_lines=2} {cue_seconds=7}", std::move(options));
}

std::string version1_speech_options(NamedOptions options) {
  const auto digest = [](std::string_view bytes) { return OptionValues{log_digest(bytes).substr(0, 16)}; };
  if (const auto file = options.extract("voice_file")) options["voice"] = digest(Bytes::map(file.mapped()[0]).view());
  for (const char* text : {"instruct", "voice_text"}) options[text] = digest(join(options[text]));
  return written_as(
      "{voice=}\n{language=} {speed=1} {threshold=-1} {min_length_ratio=-1} {max_length_ratio=-1} {spectrogram=false} "
      "{temperature=-1} {top_k=-1} {top_p=-1} {subtalker_temperature=-1} {subtalker_top_k=-1} {subtalker_top_p=-1} "
      "{repetition_penalty=-1} {max_frames=-1} {frames=-1} {streaming_text=false} {instruct=} {voice_text=}\n",
      std::move(options));
}

Version1Transcripts::Version1Transcripts(fs::path folder) : folder_(std::move(folder)) {
  for (const fs::path& file : output_logs_in(folder_)) {
    const Bytes text = Bytes::map(file);
    for (const std::string_view each : split(text.view(), '\n')) {
      // The version, the digest of the output's path, the time, the size and the recipe. The latest counts.
      const std::vector<std::string_view> fields = split(trim(each), ' ');
      if (fields.size() != 5 || fields[0] != "1" || fields[4].size() != kLogDigestLength) continue;
      const int64_t time = parse_integer(fields[2]).value_or(-1);
      Line& line = lines_[std::string(fields[1])];
      if (time >= line.time) line = {time, parse_integer(fields[3]).value_or(0), std::string(fields[4])};
    }
  }
}

std::optional<Version1Entry> Version1Transcripts::find(const fs::path& output, std::string_view recipe) const {
  const auto found = lines_.find(log_digest(output.lexically_relative(folder_).generic_string()));
  if (found == lines_.end()) return std::nullopt;
  const Line& line = found->second;
  const bool same_size = std::cmp_equal(fs::file_size(output), line.bytes);
  return Version1Entry{line.recipe == log_digest(recipe),
                       same_size ? content_by_times(times_of(output), line.time) : Version1Entry::Content::changed};
}

std::optional<Version1Entry> find_version1_speech(const fs::path& output, std::string_view recipe) {
  constexpr size_t kLineLength = 16;
  const fs::path file = fs::canonical(output);
  const fs::path list = file.parent_path() / ".voxport-spoken";
  if (!fs::exists(list)) return std::nullopt;
  const auto modified = static_cast<int64_t>(fs::last_write_time(file).time_since_epoch().count());
  const std::string line = log_digest(fmt("{} {} {} {}", file.filename(), fs::file_size(file), modified, recipe));
  if (Bytes::map(list).view().find(line.substr(0, kLineLength) + '\n') == std::string_view::npos) return std::nullopt;
  // A line has no time, but it is no later than the list's last.
  const FileTimes times = times_of(file);
  const int64_t recorded = std::min(times_of(list).modified, times.modified + kLongestRecording - 1);
  return Version1Entry{.same_recipe = true, .content = content_by_times(times, recorded)};
}

}  // namespace voxport
