// Accepts connections, and passes each to one function, on a thread of its own.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "base/monitor.h"

namespace voxport {

class Connection;

struct ListenOptions {
  std::string host;
  int port = 0;  // 0 for any that is free.
  std::string port_flag = "--port";
  // At this many, idle connections are closed, and new ones wait in the listen backlog.
  size_t max_connections = 0;
  double idle_seconds = 0;
};

// Either one closes idle connections.
struct ListenerState {
  // Grows whenever there is no room for another connection. Those that were idle then close: they only look now and
  // then, so they could miss a flag.
  std::atomic<uint64_t> times_full = 0;
  std::atomic<bool> stopping = false;  // A request under way is then its connection's last.
};

using ServeConnection = std::function<void(Connection&, const ListenerState&)>;

class TcpServer {
 public:
  // Opens the port, or throws.
  TcpServer(const ListenOptions& options, ServeConnection serve);
  ~TcpServer();

  int port() const;
  // Serves until `monitor` cancels, and then closes the port.
  void run(Monitor& monitor);
  // After that, until the connections have ended.
  void wait();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace voxport
