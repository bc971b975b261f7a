// What a client of OpenAI's Realtime transcription sends, and the settings of its session.
#pragma once

#include "server/events/event_json.h"
#include "server/events/wire_audio.h"

namespace voxport {

// OpenAI's limit on an event's audio; and a message that has so much in base64.
constexpr size_t kMostAppendedBytes = size_t{15} << 20;
constexpr size_t kMostRealtimeMessageBytes = (kMostAppendedBytes / 3 * 4) + 65536;
// In a session's `include`, it asks for events of this type.
constexpr std::string_view kTentativeEvent = "voxport.transcription.tentative";

struct RealtimeSettings {
  struct TurnDetection {
    bool operator==(const TurnDetection&) const = default;
    double pause_seconds() const;

    std::string eagerness;  // Not empty for semantic_vad, which is then a pause of a fitting length.
    double threshold = 0.5;
    double prefix_padding_ms = 300;
    double silence_duration_ms = 500;
  };
  struct Transcription {
    bool operator==(const Transcription&) const = default;

    std::string model;
    std::string language;
    std::vector<std::string> languages;
    std::string prompt;
    std::vector<std::string> keywords;
  };

  WireFormat format;
  Transcription transcription;
  std::optional<TurnDetection> turn_detection = TurnDetection();
  bool tentative = false;
};

// As a `session`, without its id. The flat form is that of transcription_session.update.
EventJson settings_json(const RealtimeSettings& settings, bool flat);

struct RealtimeEvent {
  enum class Type : uint8_t { update, flat_update, append, commit, clear };

  Type type = Type::append;
  RealtimeSettings settings;  // After an update.
  std::string audio;
};

// Absent fields keep their `current` values, and unknown ones are passed over.
RealtimeEvent read_realtime_event(const EventJson& json, const RealtimeSettings& current);

}  // namespace voxport
