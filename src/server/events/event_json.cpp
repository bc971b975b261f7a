#include "server/events/event_json.h"

namespace voxport {

EventJson parse_event_json(std::string_view text) {
  constexpr int kMostDepth = 32;
  constexpr size_t kMostValues = 30'000;
  size_t values = 0;
  const auto count = [&](int depth, EventJson::parse_event_t, EventJson&) {
    if (depth <= kMostDepth && ++values <= kMostValues) return true;
    throw HttpError(400, "invalid_json", fmt("an event may have {} values, {} deep", kMostValues, kMostDepth));
  };
  EventJson json = EventJson::parse(text, count, /*allow_exceptions=*/false);
  if (!json.is_object()) throw HttpError(400, "invalid_json", "an event must be a JSON object");
  return json;
}

std::string event_text(const EventJson& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, EventJson::error_handler_t::replace);
}

EventJson error_object(const HttpError& error) {
  const char* type = error.status >= 500 ? "server_error" : "invalid_request_error";
  return {{"message", error.public_message()},
          {"type", error.status == 429 ? "rate_limit_error" : type},
          {"param", error.parameter.empty() ? EventJson() : EventJson(error.parameter)},
          {"code", error.code}};
}

EventField EventField::operator[](const std::string& name) const {
  if (*this && !json_->is_object()) refuse("must be an object");
  return EventField(*this && json_->contains(name) ? &json_->at(name) : nullptr,
                    path_.empty() ? name : fmt("{}.{}", path_, name));
}

std::string_view EventField::text(size_t most_bytes) const {
  if (!*this) return {};
  if (!is_text()) refuse("must be a string");
  const auto& value = json_->get_ref<const std::string&>();
  if (value.size() > most_bytes) refuse(fmt("may have at most {}", format_bytes(most_bytes)));
  return value;
}

std::vector<std::string> EventField::texts() const {
  if (!*this) return {};
  if (!json_->is_array()) refuse("must be an array of strings");
  std::vector<std::string> all;
  for (const EventJson& item : *json_) all.emplace_back(EventField(&item, path_).text());
  return all;
}

double EventField::number_or(double usual, double least, double most) const {
  if (!*this) return usual;
  if (!json_->is_number() || json_->get<double>() < least || json_->get<double>() > most)
    refuse(fmt("must be a number from {} to {}", least, most));
  return json_->get<double>();
}

void EventField::refuse(std::string_view rule) const { throw HttpError::invalid(path_, fmt("{} {}", path_, rule)); }

}  // namespace voxport
