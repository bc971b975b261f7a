#include "server/http/exchange.h"

#include <algorithm>

#include "base/files/text_file.h"

namespace voxport {

HttpError current_http_error() {
  try {
    throw;
  } catch (const HttpError& error) {
    return error;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) return {kClientLeft, "client_left", error.what()};
    if (error.kind() == ErrorKind::usage) return HttpError::invalid("", error.what());
    return {500, "server_error", error.what()};
  } catch (const std::exception& error) {
    return {500, "server_error", error.what()};
  }
}

std::vector<std::string> HttpExchange::subprotocols() const {
  const std::string offered = header("Sec-WebSocket-Protocol");
  std::vector<std::string> names;
  for (const std::string_view name : split(offered, ',')) names.emplace_back(trim(name));
  return names;
}

void throw_busy(HttpExchange& exchange, std::string_view reason) {
  exchange.add_header("Retry-After", "2");
  throw HttpError(429, "rate_limit_exceeded", fmt("{}; try again soon", reason));
}

void HttpExchange::note(std::string_view message) {
  constexpr size_t kMaxNotes = 1000;
  constexpr size_t kMaxHeaders = 8;
  constexpr size_t kMaxHeaderBytes = 300;
  if (notes_.size() > kMaxNotes || std::ranges::count(notes_, message) > 0) return;
  notes_.emplace_back(notes_.size() < kMaxNotes ? message : "There were more warnings than are kept.");
  // The last event has them all.
  if (notes_.size() > kMaxHeaders + 1 || streamed_type() == kEventsType) return;
  std::string plain(message.substr(0, kMaxHeaderBytes));
  if (notes_.size() > kMaxHeaders) plain = fmt("There are more warnings; see /v1/audio/warnings/{}", id_);
  std::ranges::replace_if(plain, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  add_header("Voxport-Warning", std::string(trim(plain)));
}

void HttpExchange::note_ignored_fields(std::span<const std::string> names) {
  constexpr size_t kMostNamed = 20;
  constexpr size_t kLongestName = 60;
  std::vector<std::string> shown;
  for (const std::string& name : names.first(std::min(names.size(), kMostNamed))) {
    shown.push_back(repair_utf8(name.substr(0, kLongestName)));
  }
  if (names.size() > kMostNamed) shown.push_back(fmt("and {} more", names.size() - kMostNamed));
  if (!shown.empty()) note(fmt("These fields of the request were ignored: {}.", join(shown)));
}

void HttpExchange::set_id(std::string id) {
  id_ = std::move(id);
  add_header("X-Request-Id", id_);
}

}  // namespace voxport
