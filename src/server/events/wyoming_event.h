// Wyoming's framing: a line of JSON, then more JSON and a payload of the lengths that it gives.
#pragma once

#include "server/events/event_json.h"
#include "server/events/wire_audio.h"

namespace voxport {

// NOLINTNEXTLINE(bugprone-exception-escape): the JSON's destructor only seems to throw.
struct WyomingEvent {
  EventField operator[](const std::string& name) const { return EventField(&data)[name]; }
  // Of an audio-start or an audio-chunk.
  WireFormat audio_format() const;
  std::string bytes() const;

  std::string type;
  EventJson data = EventJson::object();
  std::string payload;
};

// It throws an HttpError for what is no event, after which the stream cannot be followed.
class WyomingReader {
 public:
  static constexpr size_t kMostJsonBytes = 2'000'000;
  static constexpr size_t kMostPayloadBytes = 16'000'000;

  // The stream may be cut anywhere. Before more is added, `next` must have returned nothing.
  void add(std::string_view bytes) { unread_ += bytes; }
  std::optional<WyomingEvent> next();
  bool is_between_events() const { return unread_.empty() && !event_; }

 private:
  bool read_header();

  std::string unread_;
  size_t searched_ = 0;  // For the end of the line.
  std::optional<WyomingEvent> event_;
  size_t data_bytes_ = 0;
  size_t payload_bytes_ = 0;
};

}  // namespace voxport
