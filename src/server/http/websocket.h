// A WebSocket of text messages, on one thread.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace voxport {

// Its functions throw as cancelled once the client has left, has broken the protocol or a limit, or has neither sent,
// read nor answered a ping for the connection's idle time. Pings are answered while any of them runs.
class WebSocket {
 public:
  enum class Closing : uint16_t { going_away = 1001, failed = 1011 };

  WebSocket() = default;
  WebSocket(const WebSocket&) = delete;
  WebSocket& operator=(const WebSocket&) = delete;
  virtual ~WebSocket() = default;

  // Waits up to that long for a message. It reads no further than one message ahead, so a client cannot fill the
  // memory.
  virtual std::optional<std::string> receive(std::chrono::milliseconds longest) = 0;
  // Does what is due, and leaves the next message where it is.
  virtual void keep_alive() = 0;
  virtual void send(const std::string& message) = 0;
  // It does not throw.
  virtual void close(Closing why) = 0;

  virtual bool is_server_stopping() const = 0;
};

}  // namespace voxport
