// The JSON of OpenAI's audio API, in both directions. Every result is one line of valid UTF-8.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "pipeline/transcribe/subtitles.h"
#include "server/http/exchange.h"

namespace voxport {

struct ServedModels;

std::string error_json(const HttpError& error);

// `created` is in seconds since 1970. Beside OpenAI's fields, a model says what it can do.
std::string model_json(const ServedModels& models, const std::string& id, int64_t created);
std::string model_list_json(const ServedModels& models, int64_t created);
std::string voice_list_json(const ServedModels& models);

struct TranscriptDetail {
  bool verbose = false;
  bool diarized = false;
  bool translated = false;
  bool words = false;
  bool subtitles = false;  // As the further fields "srt" and "vtt".
  SubtitleOptions cues;
};

std::string transcript_json(const Transcript& transcript, const TranscriptDetail& detail);
// `part` holds the new segments, of which the first has the id `first_id`.
std::string transcript_delta_json(std::string_view delta, const Transcript& part, size_t first_id,
                                  const TranscriptDetail& detail);
// For diarized_json, in place of the deltas.
std::string transcript_segment_json(const Segment& segment, size_t id);
std::string transcript_done_json(const Transcript& transcript, const TranscriptDetail& detail);

// Absent and null fields are left as they are here.
struct SpeechRequest {
  std::string model;
  std::string input;
  std::string voice;
  std::string response_format = "mp3";
  std::string stream_format = "audio";
  NamedOptions options;  // Those of speak_options, but for the format and the voice.
  std::vector<std::string> unknown_fields;
};

// Throws an HttpError that names the field at fault.
SpeechRequest parse_speech_request(std::string_view json);
std::string speech_delta_json(std::string_view audio);
std::string speech_done_json(std::span<const std::string> warnings, size_t characters, double seconds);

std::string warnings_json(std::span<const std::string> warnings);

}  // namespace voxport
