// HTTP/1.1 on one connection, read and written by Boost.Beast.
#pragma once

#include <atomic>

#include "server/http/connection.h"
#include "server/http/http_server.h"

namespace voxport {

// Either one closes idle connections.
struct ListenerState {
  // Grows whenever there is no room for another connection. Those that were idle then close: they only look now and
  // then, so they could miss a flag.
  std::atomic<uint64_t> times_full = 0;
  std::atomic<bool> stopping = false;  // A request under way is then its connection's last.
};

// Answers requests until the client leaves or is idle too long, or a request fails.
void serve_connection(Connection& connection, const HttpHandlers& handlers, const ListenerState& state);

}  // namespace voxport
