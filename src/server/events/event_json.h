// The JSON of the live protocols' events. A reader throws an HttpError that names the field at fault.
#pragma once

#include <nlohmann/json.hpp>

#include "server/http/exchange.h"

namespace voxport {

using EventJson = nlohmann::json;

// An object. Its depth and its number of values are limited, so that it takes little more memory than its text.
EventJson parse_event_json(std::string_view text);
// One line of valid UTF-8.
std::string event_text(const EventJson& json);
// With OpenAI's fields, as a client may see it.
EventJson error_object(const HttpError& error);

// A value in an event, or its absence. A null counts as absent, but for `is_given`.
class EventField {
 public:
  // `json` must outlive it.
  explicit EventField(const EventJson* json, std::string path = {}) : json_(json), path_(std::move(path)) {}

  EventField operator[](const std::string& name) const;
  bool is_given() const { return json_ != nullptr; }
  explicit operator bool() const { return json_ != nullptr && !json_->is_null(); }
  bool is_text() const { return json_ != nullptr && json_->is_string(); }

  // Empty if it is absent.
  std::string_view text(size_t most_bytes = kMostTextBytes) const;
  std::vector<std::string> texts() const;
  double number_or(double usual, double least, double most) const;
  // As in "must be a string".
  [[noreturn]] void refuse(std::string_view rule) const;

 private:
  static constexpr size_t kMostTextBytes = 64'000;

  const EventJson* json_;
  std::string path_;
};

}  // namespace voxport
