#include "pipeline/transcribe/transcript_format.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "pipeline/speakers/error_rate.h"
#include "pipeline/transcribe/paragraphs.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

void add_turns(std::span<const Turn> turns, Json& object) {
  object["speakers"] = speakers_of(turns);
  object["turns"] = Json::array();
  for (const auto& [start, end, speaker, label] : turns) {
    Json& entry =
        object["turns"].emplace_back(Json{{"start", rounded(start)}, {"end", rounded(end)}, {"speaker", speaker}});
    if (label.channel > 0) entry["channel"] = label.channel;
    if (label.track > 0) entry["track"] = label.track;
  }
}

std::string to_json(const Transcript& transcript, int indent) {
  Json object{{"file", transcript.file},
              {"text", transcript.text},
              {"language", transcript.language.empty() ? Json() : Json(transcript.language)},
              {"duration", rounded(transcript.duration)},
              {"segments", Json::array()},
              {"warnings", json_of(transcript.warnings)}};
  for (const Segment& segment : transcript.segments) object["segments"].push_back(json_of(segment));
  if (transcript.turns) add_turns(*transcript.turns, object);
  for (const char* key : {"text", "language", "segments"}) {
    if (transcript.is_only_turns) object.erase(key);
  }
  return json_text(object, indent);
}

// With speakers, tracks or channels, a line for each turn.
std::string to_txt(const Transcript& transcript) {
  const auto is_labelled = [](const Segment& segment) { return !label_prefix(segment).empty(); };
  if (std::ranges::none_of(transcript.segments, is_labelled)) return one_line(transcript.text) + '\n';
  std::string text;
  std::optional<std::string> label;
  for (const Segment& segment : transcript.segments) {
    if (std::exchange(label, label_prefix(segment)) == label_prefix(segment)) {
      append_text(text, one_line(segment.text));
    } else {
      text += fmt("{}{}{}", text.empty() ? "" : "\n", label_prefix(segment), one_line(segment.text));
    }
  }
  return text + '\n';
}

// A transcript that has no turns of its own has its segments'.
std::string rttm_lines(const Transcript& transcript) {
  std::vector<Turn> turns = transcript.turns.value_or(std::vector<Turn>());
  for (const Segment& segment : transcript.segments) {
    if (!transcript.turns) turns.push_back({segment.start, segment.end, segment.speaker, segment.label()});
  }
  return to_rttm(turns, transcript.file);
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

std::string vtt_text(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string vtt_voice(const Cue& cue) {
  if (!cue.speaker.empty()) return fmt("<v {}>", vtt_text(one_line(cue.speaker)));
  if (cue.label == AudioLabel()) return "";
  return fmt("<v{}{}>", cue.label.track > 0 ? fmt(" Track {}", cue.label.track) : "",
             cue.label.channel > 0 ? fmt(" Channel {}", cue.label.channel) : "");
}

std::string vtt_cues(const Transcript& transcript, const SubtitleOptions& options) {
  std::string text;
  for (const Cue& cue : make_cues(transcript, options, /*labelled=*/false))
    text += fmt("{}\n{}{}\n\n", cue_times(cue, '.'), vtt_voice(cue), vtt_text(join(cue.lines, "\n")));
  return text;
}

// Spreadsheets and CSV readers would take an opening quote for the start of a quoted field.
std::string tsv_field(std::string_view text) {
  return text.starts_with('"') ? fmt("\"{}\"", replace_all(one_line(text), "\"", "\"\"")) : one_line(text);
}

bool has_speakers(const Transcript& transcript) {
  return transcript.turns || std::ranges::any_of(transcript.segments, [](auto& each) { return !each.speaker.empty(); });
}

// Times in milliseconds, as in Whisper's own TSV files.
std::string tsv_rows(const Transcript& transcript) {
  const bool with_speakers = has_speakers(transcript);
  std::string text;
  for (const Segment& segment : transcript.segments) {
    std::string fields = tsv_field(segment.text);
    if (segment.channel > 0) fields += fmt("\t{}", segment.channel);
    if (segment.track > 0) fields += fmt("\t{}", segment.track);
    if (with_speakers) fields += "\t" + tsv_field(segment.speaker);
    text += fmt("{}\t{}\t{}\n", milliseconds(segment.start), milliseconds(segment.end), fields);
  }
  return text;
}

std::string header_of(const Transcript& transcript, TranscriptFormat format) {
  if (format == TranscriptFormat::tsv) {
    // Its segments all have a track and a channel, or none does.
    const AudioLabel label = transcript.segments.empty() ? AudioLabel() : transcript.segments[0].label();
    return fmt("start\tend\ttext{}{}{}\n", label.channel > 0 ? "\tchannel" : "", label.track > 0 ? "\ttrack" : "",
               has_speakers(transcript) ? "\tspeaker" : "");
  }
  if (format == TranscriptFormat::md) return markdown_title(transcript);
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
    case TranscriptFormat::md:
      return markdown_paragraphs(transcript);
    case TranscriptFormat::rttm:
      return rttm_lines(transcript);
    case TranscriptFormat::txt:
      break;
  }
  return to_txt(transcript);
}

}  // namespace

const std::vector<std::string>& transcript_format_names() {
  static const std::vector<std::string> names{"txt", "json", "jsonl", "srt", "vtt", "tsv", "md", "rttm"};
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

bool needs_words(TranscriptFormat format) { return format != TranscriptFormat::txt; }

std::string render(const Transcript& transcript, TranscriptFormat format, const SubtitleOptions& subtitles) {
  int64_t cues = 0;
  return header_of(transcript, format) + body_of(transcript, format, subtitles, cues);
}

Json json_of(const Word& word) {
  Json object{{"word", word.text},
              {"start", rounded(word.start)},
              {"end", rounded(word.end)},
              {"confidence", rounded(word.confidence)}};
  if (word.estimated) object["estimated"] = true;
  return object;
}

Json json_of(const Segment& segment) {
  Json object{{"start", rounded(segment.start)},
              {"end", rounded(segment.end)},
              {"text", segment.text},
              {"words", Json::array()}};
  for (const Word& word : segment.words) object["words"].push_back(json_of(word));
  if (!segment.speaker.empty()) object["speaker"] = segment.speaker;
  if (segment.channel > 0) object["channel"] = segment.channel;
  if (segment.track > 0) object["track"] = segment.track;
  if (!segment.language.empty()) object["language"] = segment.language;
  if (!segment.emotion.empty()) object["emotion"] = segment.emotion;
  if (!segment.event.empty()) object["event"] = segment.event;
  return object;
}

Json json_of(std::span<const Warning> warnings) {
  Json list = Json::array();
  for (const auto& [start, end, message] : warnings)
    list.push_back({{"start", rounded(start)}, {"end", rounded(end)}, {"message", message}});
  return list;
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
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
