// HTTP/1.1 over a connection. Only http.cpp sees cpp-httplib, which parses requests and writes whole answers.
#pragma once

#include <functional>
#include <memory>

#include "server/http/connection.h"
#include "server/http/exchange.h"

namespace voxport {

// Must answer every request, and not throw.
using RequestHandler = std::function<void(HttpExchange&)>;

// Several threads may use one at once.
class HttpProtocol {
 public:
  HttpProtocol(RequestHandler handler, double idle_seconds);
  ~HttpProtocol();

  // Reads one request and answers it. Returns whether the connection can carry another.
  bool answer(Connection& connection, bool is_last) const;

 private:
  class Library;

  std::unique_ptr<Library> library_;
};

}  // namespace voxport
