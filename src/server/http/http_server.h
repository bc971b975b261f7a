// An HTTP server that passes each request to one function, on a thread for each connection.
#pragma once

#include <memory>
#include <string>

#include "server/http/exchange.h"

namespace voxport {

struct HttpOptions {
  std::string host;
  int port = 0;  // 0 for any that is free.
  // At this many, idle connections are closed, and new ones wait in the listen backlog.
  size_t max_connections = 0;
  double idle_seconds = 0;
};

struct HttpHandlers {
  // Must answer every request.
  std::function<void(HttpExchange&)> answer;
  // The body of the response to a request whose headers cannot be read.
  std::function<std::string(const HttpError&)> error_json;
};

class HttpServer {
 public:
  // Opens the port, or throws.
  HttpServer(const HttpOptions& options, HttpHandlers handlers);
  ~HttpServer();

  int port() const;
  // Serves until `monitor` cancels. It then closes the port, and returns when the requests under way are answered.
  void run(Monitor& monitor);

 private:
  class Listener;

  std::unique_ptr<Listener> listener_;
};

}  // namespace voxport
