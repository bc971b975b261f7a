#include "server/events/realtime_event.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "text/tokenizers/base64.h"

namespace voxport {
namespace {

// By WireFormat::Coding.
constexpr std::array<std::string_view, 3> kFormatTypes{"audio/pcm", "audio/pcmu", "audio/pcma"};
constexpr std::array<std::string_view, 3> kFlatFormats{"pcm16", "g711_ulaw", "g711_alaw"};
// By RealtimeEvent::Type.
constexpr std::array<std::string_view, 5> kEventTypes{"session.update", "transcription_session.update",
                                                      "input_audio_buffer.append", "input_audio_buffer.commit",
                                                      "input_audio_buffer.clear"};
constexpr std::array<std::string_view, 4> kEagerness{"low", "medium", "auto", "high"};
constexpr std::array kEagerPauses{1.5, 0.8, 0.8, 0.5};

size_t choice_of(const EventField& field, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, field.text());
  if (found == choices.end()) field.refuse("must be one of " + join(choices));
  return found - choices.begin();
}

WireFormat read_wire_format(const EventField& field) {
  constexpr int kTelephoneRate = 8000;
  if (!field) return {};
  const bool is_flat = field.is_text();
  const size_t coding =
      is_flat ? choice_of(field, kFlatFormats) : (field["type"] ? choice_of(field["type"], kFormatTypes) : 0);
  if (coding != 0) return {static_cast<WireFormat::Coding>(coding), kTelephoneRate, 1};
  const int usual = WireFormat().rate;
  return {.rate = is_flat ? usual : static_cast<int>(field["rate"].number_or(usual, kTelephoneRate, 384'000))};
}

RealtimeSettings::Transcription read_transcription(const EventField& field, RealtimeSettings::Transcription settings) {
  if (!field) return {};
  // Each of the two replaces the other.
  if (field["language"] || field["languages"]) {
    settings.language.clear();
    settings.languages.clear();
  }
  if (field["model"].is_given()) settings.model = field["model"].text();
  if (field["language"].is_given()) settings.language = field["language"].text();
  if (field["languages"].is_given()) settings.languages = field["languages"].texts();
  if (field["prompt"].is_given()) settings.prompt = field["prompt"].text();
  if (field["keywords"].is_given()) settings.keywords = field["keywords"].texts();
  return settings;
}

std::optional<RealtimeSettings::TurnDetection> read_turn_detection(const EventField& field,
                                                                   const RealtimeSettings::TurnDetection& settings) {
  constexpr std::array<std::string_view, 2> kTypes{"server_vad", "semantic_vad"};
  constexpr double kMinute = 60'000;
  if (!field) return std::nullopt;
  if (field["type"] ? choice_of(field["type"], kTypes) == 1 : !settings.eagerness.empty()) {
    const std::string usual = settings.eagerness.empty() ? "auto" : settings.eagerness;
    return {
        {.eagerness = field["eagerness"] ? std::string(kEagerness[choice_of(field["eagerness"], kEagerness)]) : usual}};
  }
  return {{.threshold = field["threshold"].number_or(settings.threshold, 0, 1),
           .prefix_padding_ms = field["prefix_padding_ms"].number_or(settings.prefix_padding_ms, 0, kMinute),
           .silence_duration_ms = field["silence_duration_ms"].number_or(settings.silence_duration_ms, 0, kMinute)}};
}

RealtimeSettings read_settings(const EventField& session, bool flat, RealtimeSettings settings) {
  if (!session) session.refuse("is required");
  if (session["type"] && session["type"].text() != "transcription")
    session["type"].refuse("must be transcription, as this server holds no conversations");
  // Some clients send the flat fields under either type of event.
  const EventField input = flat || !session["audio"] ? session : session["audio"]["input"];
  const auto either = [&](const char* name, const char* flat_name) {
    return input[name].is_given() ? input[name] : input[flat_name];
  };
  if (const EventField field = either("format", "input_audio_format"); field.is_given())
    settings.format = read_wire_format(field);
  if (const EventField field = either("transcription", "input_audio_transcription"); field.is_given())
    settings.transcription = read_transcription(field, settings.transcription);
  if (const EventField field = input["turn_detection"]; field.is_given())
    settings.turn_detection =
        read_turn_detection(field, settings.turn_detection.value_or(RealtimeSettings::TurnDetection()));
  if (session["include"].is_given())
    settings.tentative = std::ranges::count(session["include"].texts(), kTentativeEvent) > 0;
  return settings;
}

EventJson turn_detection_json(const RealtimeSettings::TurnDetection& detection) {
  if (!detection.eagerness.empty()) return {{"type", "semantic_vad"}, {"eagerness", detection.eagerness}};
  return {{"type", "server_vad"},
          {"threshold", detection.threshold},
          {"prefix_padding_ms", std::lround(detection.prefix_padding_ms)},
          {"silence_duration_ms", std::lround(detection.silence_duration_ms)}};
}

}  // namespace

double RealtimeSettings::TurnDetection::pause_seconds() const {
  if (eagerness.empty()) return silence_duration_ms / 1000;
  return kEagerPauses.at(std::ranges::find(kEagerness, eagerness) - kEagerness.begin());
}

EventJson settings_json(const RealtimeSettings& settings, bool flat) {
  const auto& [model, language, languages, prompt, keywords] = settings.transcription;
  const auto or_null = [](const auto& value) { return value.empty() ? EventJson() : EventJson(value); };
  const EventJson transcription{{"model", model},
                                {"language", or_null(language)},
                                {"languages", or_null(languages)},
                                {"prompt", prompt},
                                {"keywords", or_null(keywords)}};
  const EventJson detection = settings.turn_detection ? turn_detection_json(*settings.turn_detection) : EventJson();
  const auto coding = static_cast<size_t>(settings.format.coding);
  EventJson session{{"object", "realtime.transcription_session"},
                    {"type", "transcription"},
                    {"include", settings.tentative ? EventJson::array({kTentativeEvent}) : EventJson()}};
  if (flat) {
    session.update({{"input_audio_format", kFlatFormats[coding]},
                    {"input_audio_transcription", transcription},
                    {"turn_detection", detection}});
    return session;
  }
  EventJson format{{"type", kFormatTypes[coding]}};
  if (coding == 0) format["rate"] = settings.format.rate;
  session["audio"]["input"] = {{"format", format},
                               {"transcription", transcription},
                               {"noise_reduction", nullptr},
                               {"turn_detection", detection}};
  return session;
}

RealtimeEvent read_realtime_event(const EventJson& json, const RealtimeSettings& current) {
  using enum RealtimeEvent::Type;
  const EventField fields(&json);
  RealtimeEvent event{.type = static_cast<RealtimeEvent::Type>(choice_of(fields["type"], kEventTypes))};
  if (event.type == update || event.type == flat_update)
    event.settings = read_settings(fields["session"], event.type == flat_update, current);
  if (event.type != append) return event;
  if (!fields["audio"]) fields["audio"].refuse("is required");
  const std::string_view text = fields["audio"].text(kMostRealtimeMessageBytes);
  std::optional<std::string> audio = text.empty() ? std::string() : from_base64(text);
  if (!audio) fields["audio"].refuse("must be base64");
  event.audio = std::move(*audio);
  return event;
}

}  // namespace voxport
