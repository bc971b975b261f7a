// HTTP/1.1 on one connection, read and written by Boost.Beast.
#pragma once

#include "server/http/exchange.h"
#include "server/http/tcp_server.h"

namespace voxport {

struct HttpHandlers {
  // Must answer every request.
  std::function<void(HttpExchange&)> answer;
  // The body of the response to a request whose headers cannot be read.
  std::function<std::string(const HttpError&)> error_json;
};

// Answers requests until the client leaves or is idle too long, or a request fails.
ServeConnection serving_http(HttpHandlers handlers);

}  // namespace voxport
