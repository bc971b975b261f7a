// A speech server with OpenAI's audio and Realtime routes, Wyoming and a web page.
//
//   Server server(load_models(requests, voices, "", run_options, monitor), options, monitor);
//   server.run();
#pragma once

#include <optional>

#include "server/http/tcp_server.h"
#include "server/options.h"
#include "server/routes/routes.h"

namespace voxport {

class Server {
 public:
  // Opens the port. `monitor` must outlive it, and gets a note for each request, from that request's thread.
  Server(ServedModels models, ServerOptions options, Monitor& monitor);

  int port() const { return http_.port(); }
  std::string url() const { return address("http", port()); }
  // Empty unless it is served.
  std::string wyoming_url() const { return wyoming_ ? address("tcp", wyoming_->port()) : ""; }
  // Serves until the monitor cancels, and returns when the requests under way are answered.
  void run();

 private:
  enum class Access : uint8_t { anyone, with_key };

  struct Route {
    std::string_view name;  // For logs and metrics, which must not repeat what a client wrote.
    std::string_view method;
    Access access = Access::anyone;
    std::function<void(HttpExchange&)> answer;
  };

  ListenOptions listen_options(int port) const;
  std::string address(std::string_view scheme, int port) const;
  Route route_for(std::string_view path);
  void handle(HttpExchange& exchange);
  void dispatch(const Route& route, HttpExchange& exchange);
  // Counts the request against the limit on concurrent ones while `answer` runs.
  void admit(HttpExchange& exchange, void (*answer)(Service&, HttpExchange&));

  ServerOptions options_;
  Monitor& monitor_;
  Service service_;
  int64_t started_;
  TcpServer http_;
  std::optional<TcpServer> wyoming_;
};

}  // namespace voxport
