#include "pipeline/transcribe/transcript_format.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

// Its segments are all labelled in the same way.
AudioLabel first_label(const Transcript& transcript) {
  return transcript.segments.empty() ? AudioLabel() : transcript.segments[0].label();
}

Json segment_json(const Segment& segment) {
  Json object{{"start", rounded(segment.start)},
              {"end", rounded(segment.end)},
              {"text", segment.text},
              {"words", Json::array()}};
  for (const Word& word : segment.words) {
    object["words"].push_back({{"word", word.text},
                               {"start", rounded(word.start)},
                               {"end", rounded(word.end)},
                               {"confidence", rounded(word.confidence)}});
    if (word.estimated) object["words"].back()["estimated"] = true;
  }
  if (segment.channel > 0) object["channel"] = segment.channel;
  if (segment.track > 0) object["track"] = segment.track;
  if (!segment.language.empty()) object["language"] = segment.language;
  if (!segment.emotion.empty()) object["emotion"] = segment.emotion;
  if (!segment.event.empty()) object["event"] = segment.event;
  return object;
}

std::string to_json(const Transcript& transcript, int indent) {
  Json object{{"file", transcript.file},
              {"text", transcript.text},
              {"language", transcript.language.empty() ? Json() : Json(transcript.language)},
              {"duration", rounded(transcript.duration)},
              {"segments", Json::array()},
              {"warnings", Json::array()}};
  for (const Segment& segment : transcript.segments) object["segments"].push_back(segment_json(segment));
  for (const Warning& warning : transcript.warnings) {
    object["warnings"].push_back(
        {{"start", rounded(warning.start)}, {"end", rounded(warning.end)}, {"message", warning.message}});
  }
  return object.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

// With tracks or channels, a line for each turn.
std::string to_txt(const Transcript& transcript) {
  if (first_label(transcript) == AudioLabel()) return one_line(transcript.text) + '\n';
  std::string text;
  AudioLabel label;
  for (const Segment& segment : transcript.segments) {
    if (std::exchange(label, segment.label()) == segment.label()) {
      append_text(text, one_line(segment.text));
    } else {
      text += fmt("{}{}{}", text.empty() ? "" : "\n", label_prefix(label), one_line(segment.text));
    }
  }
  return text + '\n';
}

std::string clock_time(int64_t time, char decimal_mark) {
  return fmt("{:02}:{:02}:{:02}{}{:03}", time / 3'600'000, time / 60'000 % 60, time / 1000 % 60, decimal_mark,
             time % 1000);
}

std::string cue_times(const Cue& cue, char decimal_mark) {
  return fmt("{} --> {}", clock_time(cue.start, decimal_mark), clock_time(cue.end, decimal_mark));
}

// SRT has no escapes. An invisible word joiner keeps players from seeing a tag, a style or a line of times.
std::string srt_text(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "-->", "--\u2060>"), "<", "<\u2060"), "{\\", "{\u2060\\");
}

std::string srt_cues(const Transcript& transcript, const SubtitleOptions& options, int64_t& count) {
  std::string text;
  for (const Cue& cue : make_cues(transcript, options, /*labelled=*/true)) {
    text += fmt("{}\n{}\n{}\n\n", ++count, cue_times(cue, ','), srt_text(join(cue.lines, "\n")));
  }
  return text;
}

std::string vtt_voice(AudioLabel label) {
  if (label == AudioLabel()) return "";
  return fmt("<v{}{}>", label.track > 0 ? fmt(" Track {}", label.track) : "",
             label.channel > 0 ? fmt(" Channel {}", label.channel) : "");
}

std::string vtt_cues(const Transcript& transcript, const SubtitleOptions& options) {
  std::string text;
  for (const Cue& cue : make_cues(transcript, options, /*labelled=*/false)) {
    const std::string lines = replace_all(join(cue.lines, "\n"), "&", "&amp;");
    text += fmt("{}\n{}{}\n\n", cue_times(cue, '.'), vtt_voice(cue.label),
                replace_all(replace_all(lines, "<", "&lt;"), ">", "&gt;"));
  }
  return text;
}

// Times in milliseconds, as in Whisper's own TSV files.
std::string tsv_rows(const Transcript& transcript) {
  std::string text;
  for (const Segment& segment : transcript.segments) {
    std::string field = one_line(segment.text);
    // Spreadsheets and CSV readers would take an opening quote for the start of a quoted field.
    if (field.starts_with('"')) field = fmt("\"{}\"", replace_all(field, "\"", "\"\""));
    if (segment.channel > 0) field += fmt("\t{}", segment.channel);
    if (segment.track > 0) field += fmt("\t{}", segment.track);
    text += fmt("{}\t{}\t{}\n", milliseconds(segment.start), milliseconds(segment.end), field);
  }
  return text;
}

std::string header_of(const Transcript& transcript, TranscriptFormat format) {
  if (format == TranscriptFormat::tsv) {
    const AudioLabel label = first_label(transcript);
    return fmt("start\tend\ttext{}{}\n", label.channel > 0 ? "\tchannel" : "", label.track > 0 ? "\ttrack" : "");
  }
  return format == TranscriptFormat::vtt ? "WEBVTT\n\n" : "";
}

std::string body_of(const Transcript& transcript, TranscriptFormat format, const SubtitleOptions& subtitles,
                    int64_t& cues) {
  switch (format) {
    case TranscriptFormat::json:
      return to_json(transcript, /*indent=*/2);
    case TranscriptFormat::jsonl:
      return to_json(transcript, /*indent=*/-1);
    case TranscriptFormat::srt:
      return srt_cues(transcript, subtitles, cues);
    case TranscriptFormat::vtt:
      return vtt_cues(transcript, subtitles);
    case TranscriptFormat::tsv:
      return tsv_rows(transcript);
    case TranscriptFormat::txt:
      break;
  }
  return to_txt(transcript);
}

}  // namespace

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

TranscriptFormat parse_transcript_format(std::string_view name) {
  const std::optional<TranscriptFormat> format = transcript_format(trim(name));
  if (!format) fail_usage("unknown format '{}'; choose from: {}", name, join(transcript_format_names()));
  return *format;
}

bool needs_words(TranscriptFormat format) { return format != TranscriptFormat::txt && format != TranscriptFormat::tsv; }

std::string render(const Transcript& transcript, TranscriptFormat format, const SubtitleOptions& subtitles) {
  int64_t cues = 0;
  return header_of(transcript, format) + body_of(transcript, format, subtitles, cues);
}

std::string LiveRenderer::add(const Transcript& part) {
  std::string text = std::exchange(started_, true) ? "" : header_of(part, format_);
  if (format_ != TranscriptFormat::txt && format_ != TranscriptFormat::jsonl) {
    return text + body_of(part, format_, subtitles_, cues_);
  }
  for (const Segment& segment : part.segments) {
    text += render({part.file, segment.text, part.language, segment.end, {segment}}, format_);
  }
  return text;
}

}  // namespace voxport
