// One HTTP request and its response, as the routes see them.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/monitor.h"
#include "server/http/websocket.h"

namespace voxport {

// Ends a request with a status and the fields of OpenAI's errors.
class HttpError : public Error {
 public:
  HttpError(int http_status, std::string error_code, const std::string& message, std::string faulty_parameter = {})
      : Error(ErrorKind::usage, message),
        status(http_status),
        code(std::move(error_code)),
        parameter(std::move(faulty_parameter)) {}

  static HttpError invalid(std::string parameter, const std::string& message) {
    return {400, "invalid_value", message, std::move(parameter)};
  }

  // The cause of a failure here may name this machine's files, and is for the log alone.
  const char* public_message() const { return status >= 500 ? "the server failed; its log has the cause" : what(); }
  // The message of a refusal may quote the request, so the log gets only its code.
  std::string log_message() const { return status >= 500 ? what() : code; }

  int status;
  std::string code;
  std::string parameter;
};

// What nginx logs for a client that left.
constexpr int kClientLeft = 499;

// Of the exception being handled.
HttpError current_http_error();

// As a monitor, it is cancelled once the client has left, and it keeps notes for the client.
class HttpExchange : public Monitor {
 public:
  using Receiver = std::function<void(std::string_view)>;

  virtual std::string_view method() const = 0;
  virtual std::string_view path() const = 0;
  // Of the parameters in its query string.
  virtual std::vector<std::string> query_names() const = 0;
  // Both are empty if there is none.
  virtual std::string query(std::string_view name) const = 0;
  virtual std::string header(const std::string& name) const = 0;
  virtual std::string_view client_address() const = 0;

  // Both throw for a body that is of the other kind, broken, longer than `limit` bytes or too slow in coming.
  virtual std::string read_body(uint64_t limit) = 0;
  // `begin_part` gets a part's name, and `receive` then its content, in pieces.
  virtual void read_form(uint64_t limit, const Receiver& begin_part, const Receiver& receive) = 0;

  // Once a stream has begun, it is a trailer.
  virtual void add_header(const std::string& name, const std::string& value) = 0;
  // It is sent when the handler has returned.
  virtual void reply(int status, std::string_view content_type, std::string body) = 0;

  // In place of `reply`: sends a piece at once. Status 200 goes out with the first, so an error before that still gets
  // its own. Throws as cancelled if the client has left or does not read. A stream that is not ended is cut off.
  virtual void stream(std::string_view content_type, std::string_view piece) = 0;
  virtual void end_stream() = 0;
  // Empty until the first piece.
  virtual std::string_view streamed_type() const = 0;

  // In place of `reply`, and with that subprotocol if the client offers it. Throws an HttpError if the request is not
  // for a WebSocket. The result must not outlive the exchange.
  virtual std::unique_ptr<WebSocket> upgrade(std::string_view subprotocol, size_t message_bytes) = 0;
  std::vector<std::string> subprotocols() const;

  // The first few are also the response's Voxport-Warning headers.
  void note(std::string_view message) override;
  const std::vector<std::string>& notes() const { return notes_; }
  void note_ignored_fields(std::span<const std::string> names);

  // It is the response's X-Request-Id header.
  void set_id(std::string id);
  const std::string& id() const { return id_; }

 private:
  std::string id_;
  std::vector<std::string> notes_;
};

constexpr std::string_view kJsonType = "application/json";
constexpr std::string_view kTextType = "text/plain; charset=utf-8";
constexpr std::string_view kVttType = "text/vtt; charset=utf-8";
constexpr std::string_view kEventsType = "text/event-stream; charset=utf-8";

// Refuses with status 429, after which OpenAI's clients try again by themselves.
[[noreturn]] void throw_busy(HttpExchange& exchange, std::string_view reason);

// Streams one server-sent event. `json` is on one line.
inline void send_event(HttpExchange& exchange, std::string_view json) {
  exchange.stream(kEventsType, fmt("data: {}\n\n", json));
}

}  // namespace voxport
