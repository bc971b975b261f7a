#include "server/routes/openai_json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "api/voices.h"
#include "base/files/text_file.h"
#include "pipeline/transcribe/transcript_format.h"
#include "server/events/event_json.h"
#include "server/routes/request_options.h"
#include "server/service/models.h"
#include "text/tokenizers/base64.h"
#include "text/unicode/characters.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

using Json = nlohmann::json;

Json describe_models(const ServedModels& models, int64_t created) {
  Json list = Json::array();
  const auto add = [&](const std::string& id, Json abilities) {
    abilities.update({{"id", id}, {"object", "model"}, {"created", created}, {"owned_by", "voxport"}});
    list.push_back(std::move(abilities));
  };
  for (const RecognitionModel& model : models.recognition) {
    add(model.id, {{"task", "transcription"}, {"translates", model.capabilities.honours("translate")}});
  }
  for (const SpeechModel& model : models.speech) {
    add(model.id, {{"task", "speech"},
                   {"voices", model.capabilities.voices},
                   {"instructions", model.capabilities.honours("instruct")}});
  }
  return list;
}

// As Whisper writes it, so that the segments' texts can be joined.
std::string with_leading_space(const std::string& text) {
  const std::u32string start = to_code_points(std::string_view(text).substr(0, 4));
  return start.empty() || is_written_without_spaces(start[0]) ? text : " " + text;
}

// Of a model that has only its words' confidences.
std::optional<double> mean_log_confidence(std::span<const Word> words) {
  double sum = 0;
  for (const Word& word : words) sum += std::log(word.confidence);
  return !words.empty() && std::isfinite(sum) ? std::optional(sum / static_cast<double>(words.size())) : std::nullopt;
}

// Clients require every field, and compare them with numbers.
Decoding decoding_of(const Segment& segment) {
  // Clients take anything below it for a failure, and so neither drop nor trust the segment.
  constexpr double kUnknownLogProbability = -1;
  if (segment.decoding) return *segment.decoding;
  return {.mean_log_probability = mean_log_confidence(segment.words).value_or(kUnknownLogProbability)};
}

Json segment_json(const Segment& segment, size_t id) {
  const Decoding decoding = decoding_of(segment);
  Json object{{"id", id},
              {"seek", std::llround(segment.start * 100)},
              {"start", rounded(segment.start)},
              {"end", rounded(segment.end)},
              {"text", with_leading_space(segment.text)},
              {"tokens", decoding.tokens},
              {"temperature", decoding.temperature},
              {"avg_logprob", decoding.mean_log_probability},
              {"compression_ratio", decoding.compression_ratio},
              {"no_speech_prob", decoding.no_speech_probability}};
  if (!segment.language.empty()) object["language"] = segment.language;
  if (!segment.speaker.empty()) object["speaker"] = segment.speaker;
  if (segment.channel > 0) object["channel"] = segment.channel;
  if (segment.track > 0) object["track"] = segment.track;
  if (segment.decoding) return object;
  object["unmeasured"] = Json::array({"compression_ratio", "no_speech_prob"});
  if (!mean_log_confidence(segment.words)) object["unmeasured"].push_back("avg_logprob");
  return object;
}

Json diarized_segment(const Segment& segment, size_t id) {
  return {{"type", "transcript.text.segment"}, {"id", fmt("seg_{}", id)},    {"start", rounded(segment.start)},
          {"end", rounded(segment.end)},       {"speaker", segment.speaker}, {"text", segment.text}};
}

// In the order in which they first occur.
Json languages_json(const Transcript& transcript) {
  Json list = Json::array();
  std::set<std::string_view> seen{""};
  for (const Segment& segment : transcript.segments) {
    if (seen.insert(segment.language).second) list.push_back({{"code", segment.language}});
  }
  return list;
}

void add_times(Json& object, const Transcript& transcript, size_t first_id, const TranscriptDetail& detail) {
  if (!detail.verbose) return;
  Json segments = Json::array();
  Json words = Json::array();
  for (const Segment& segment : transcript.segments) {
    segments.push_back(segment_json(segment, first_id++));
    for (const Word& word : segment.words) words.emplace_back(json_of(word));
  }
  object["segments"] = std::move(segments);
  if (detail.words) object["words"] = std::move(words);
}

Json summary_json(const Transcript& transcript, const TranscriptDetail& detail) {
  Json object{
      {"text", transcript.text}, {"languages", languages_json(transcript)}, {"warnings", json_of(transcript.warnings)}};
  if (detail.verbose) {
    object["task"] = detail.translated ? "translate" : "transcribe";
    object["language"] = language_name(detail.translated ? "en" : transcript.language);
    object["duration"] = rounded(transcript.duration);
  }
  if (detail.subtitles) {
    object["srt"] = render(transcript, TranscriptFormat::srt, detail.cues);
    object["vtt"] = render(transcript, TranscriptFormat::vtt, detail.cues);
  }
  return object;
}

std::string option_text(const Json& value, const std::string& field, OptionType type) {
  constexpr std::array kNames = {"true or false", "a whole number", "a number", "a string"};
  const std::array has_type = {value.is_boolean(), value.is_number_integer(), value.is_number(), value.is_string()};
  const auto index = static_cast<size_t>(type);
  if (has_type.at(index)) return value.is_string() ? value.get<std::string>() : value.dump();
  throw HttpError(400, "invalid_type", fmt("{} must be {}, not this {}", field, kNames.at(index), value.type_name()),
                  field);
}

OptionValues option_values(const Json& body, const std::string& field, const Option& option) {
  const auto found = body.find(field);
  if (found == body.end() || found->is_null()) return {};
  if (!option.is_list || !found->is_array()) return {option_text(*found, field, option.type)};
  OptionValues values;
  for (const Json& item : *found) values.push_back(option_text(item, field, option.type));
  return values;
}

}  // namespace

std::string error_json(const HttpError& error) { return event_text({{"error", error_object(error)}}); }

std::string model_json(const ServedModels& models, const std::string& id, int64_t created) {
  const Json list = describe_models(models, created);
  return event_text(*std::find_if(list.begin(), list.end(), [&](const Json& model) { return model["id"] == id; }));
}

std::string model_list_json(const ServedModels& models, int64_t created) {
  return event_text({{"object", "list"}, {"data", describe_models(models, created)}});
}

std::string voice_list_json(const ServedModels& models) {
  std::vector<ListedVoice> voices;
  for (const SpeechModel& model : models.speech)
    std::ranges::move(voices_of(model.id, model.capabilities), std::back_inserter(voices));
  return to_json(voices);
}

std::string transcript_json(const Transcript& transcript, const TranscriptDetail& detail) {
  Json object = summary_json(transcript, detail);
  add_times(object, transcript, 0, detail);
  if (detail.diarized) {
    object.update({{"task", "transcribe"}, {"duration", rounded(transcript.duration)}, {"segments", Json::array()}});
    for (const Segment& each : transcript.segments)
      object["segments"].push_back(diarized_segment(each, object["segments"].size()));
  }
  object["usage"] = {{"type", "duration"}, {"seconds", std::llround(std::ceil(transcript.duration))}};
  return event_text(object);
}

std::string transcript_delta_json(std::string_view delta, const Transcript& part, size_t first_id,
                                  const TranscriptDetail& detail) {
  Json object{{"type", "transcript.text.delta"}, {"delta", delta}};
  add_times(object, part, first_id, detail);
  return event_text(object);
}

std::string transcript_segment_json(const Segment& segment, size_t id) {
  return event_text(diarized_segment(segment, id));
}

std::string transcript_done_json(const Transcript& transcript, const TranscriptDetail& detail) {
  Json object = summary_json(transcript, detail);
  object["type"] = "transcript.text.done";
  return event_text(object);
}

SpeechRequest parse_speech_request(std::string_view json) {
  const Json body = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!body.is_object()) throw HttpError(400, "invalid_body", "the request's body must be a JSON object, in UTF-8");
  SpeechRequest request;
  const auto read_text = [](const Json& object, const char* name, std::string& into) {
    for (std::string& text : option_values(object, name, {})) into = std::move(text);
  };
  read_text(body, "model", request.model);
  read_text(body, "input", request.input);
  read_text(body, "response_format", request.response_format);
  read_text(body, "stream_format", request.stream_format);
  if (body.contains("voice") && body["voice"].contains("id")) {
    read_text(body["voice"], "id", request.voice);
  } else {
    read_text(body, "voice", request.voice);
  }
  std::set<std::string> known = {"input", "model", "response_format", "stream_format", "voice"};
  request.options = requested_options(speak_options(), [&](const std::string& field, const Option& option) {
    return known.insert(field).second ? option_values(body, field, option) : OptionValues();
  });
  for (const auto& [name, value] : body.items()) {
    if (!value.is_null() && !known.contains(name)) request.unknown_fields.push_back(name);
  }
  return request;
}

std::string speech_delta_json(std::string_view audio) {
  return event_text({{"type", "speech.audio.delta"}, {"audio", to_base64(audio)}});
}

std::string speech_done_json(std::span<const std::string> warnings, size_t characters, double seconds) {
  // Few models have tokens, so a character counts as one, and so does a hundredth of a second of audio.
  const auto output = static_cast<size_t>(std::ceil(seconds * 100));
  Json object{
      {"type", "speech.audio.done"},
      {"usage", {{"input_tokens", characters}, {"output_tokens", output}, {"total_tokens", characters + output}}}};
  for (const std::string& warning : warnings) object["warnings"].push_back(warning);
  return event_text(object);
}

std::string warnings_json(std::span<const std::string> warnings) {
  return event_text({{"warnings", std::vector(warnings.begin(), warnings.end())}});
}

}  // namespace voxport
