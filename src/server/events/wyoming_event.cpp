#include "server/events/wyoming_event.h"

namespace voxport {

WireFormat WyomingEvent::audio_format() const {
  const auto whole = [&](const std::string& name, int least, int most) {
    if (!(*this)[name]) (*this)[name].refuse("is required");
    return static_cast<int>((*this)[name].number_or(0, least, most));
  };
  return {.rate = whole("rate", 4000, 384'000), .width = whole("width", 1, 4), .channels = whole("channels", 1, 64)};
}

// The data goes after the line, which some clients read only up to 64 kB.
std::string WyomingEvent::bytes() const {
  const std::string more = data.empty() ? "" : event_text(data);
  EventJson header{{"type", type}};
  if (!more.empty()) header["data_length"] = more.size();
  if (!payload.empty()) header["payload_length"] = payload.size();
  return event_text(header) + '\n' + more + payload;
}

bool WyomingReader::read_header() {
  const size_t end = unread_.find('\n', searched_);
  searched_ = end == std::string::npos ? unread_.size() : 0;
  if (std::min(end, unread_.size()) > kMostJsonBytes)
    throw HttpError(413, "request_too_large", fmt("an event's line may have {}", format_bytes(kMostJsonBytes)));
  if (end == std::string::npos) return false;
  const EventJson header = parse_event_json(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + 1);
  const EventField fields(&header);
  if (fields["type"].text().empty()) fields["type"].refuse("is required");
  data_bytes_ = static_cast<size_t>(fields["data_length"].number_or(0, 0, kMostJsonBytes));
  payload_bytes_ = static_cast<size_t>(fields["payload_length"].number_or(0, 0, kMostPayloadBytes));
  if (fields["data"] && !header["data"].is_object()) fields["data"].refuse("must be an object");
  event_ = {std::string(fields["type"].text()), fields["data"] ? header["data"] : EventJson::object()};
  return true;
}

std::optional<WyomingEvent> WyomingReader::next() {
  if ((!event_ && !read_header()) || !event_ || unread_.size() < data_bytes_ + payload_bytes_) return std::nullopt;
  if (data_bytes_ > 0) event_->data.update(parse_event_json(std::string_view(unread_).substr(0, data_bytes_)));
  event_->payload = unread_.substr(data_bytes_, payload_bytes_);
  unread_.erase(0, data_bytes_ + payload_bytes_);
  return std::exchange(event_, std::nullopt);
}

}  // namespace voxport
