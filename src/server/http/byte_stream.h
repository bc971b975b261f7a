// A connection as plain bytes, for a protocol that is not HTTP.
#pragma once

#include <chrono>

#include "server/http/tcp_server.h"

namespace voxport {

// As a monitor, it is cancelled once the client has left.
class ByteStream : public Monitor {
 public:
  // Waits up to that long, and returns what came, which is valid until the next call. Nothing once the client has
  // stopped sending for good.
  virtual std::optional<std::string_view> read(std::chrono::milliseconds longest) = 0;
  // Throws as cancelled if the client has left or does not read.
  virtual void write(std::string_view bytes) = 0;

  virtual std::string_view client_address() const = 0;
  virtual const ListenerState& listener() const = 0;
};

ServeConnection serving_bytes(std::function<void(ByteStream&)> serve);

}  // namespace voxport
