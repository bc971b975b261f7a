// A port that hands each HTTP request to one function, on a thread for each connection.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "base/os/descriptor.h"
#include "server/http/http.h"
#include "server/options.h"

namespace voxport {

class Listener {
 public:
  // Throws if the address cannot be had.
  Listener(const ServerOptions& options, RequestHandler handler);

  int port() const { return port_; }
  // Serves until `monitor` cancels. It then closes the port, and returns when the requests under way are answered.
  void run(Monitor& monitor);

 private:
  void converse(Descriptor socket);

  Descriptor socket_;
  int port_;
  double idle_seconds_;
  size_t max_connections_;
  HttpProtocol protocol_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> crowded_ = false;
};

}  // namespace voxport
