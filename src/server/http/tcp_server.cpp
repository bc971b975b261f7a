#include "server/http/tcp_server.h"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <future>
#include <list>

#include "base/os/network.h"
#include "base/os/polling.h"
#include "base/os/signals.h"
#include "server/http/connection.h"

namespace voxport {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;

Tcp::acceptor listen_on(asio::io_context& io, const ListenOptions& options) {
  const std::string& host = options.host;
  const int port = options.port;
  try {
    const auto found = Tcp::resolver(io).resolve(host, std::to_string(port), Tcp::resolver::numeric_service);
    // Of a name's addresses, every client can reach the IPv4 one.
    const auto ipv4 = std::ranges::find_if(found, [](const Tcp::endpoint& each) { return each.address().is_v4(); });
    Tcp::acceptor acceptor(io, (ipv4 == found.end() ? found.begin() : ipv4)->endpoint());
    // A child process that inherited a socket would keep it open.
    close_on_exec(acceptor.native_handle());
    return acceptor;
  } catch (const boost::system::system_error& error) {
    const bool taken = error.code() == asio::error::address_in_use;
    fail("cannot listen on {} port {}: {}", host, port,
         taken ? "another program has it; choose another with " + options.port_flag : error.code().message());
  }
}

}  // namespace

class TcpServer::Listener {
 public:
  Listener(const ListenOptions& options, ServeConnection serve)
      : options_(options),
        serve_(std::move(serve)),
        acceptor_(listen_on(io_, options)),
        port_(acceptor_.local_endpoint().port()) {}

  int port() const { return port_; }

  void run(Monitor& monitor) {
    const auto keep_running = asio::make_work_guard(io_);
    while (!monitor.cancelled()) {
      accept_next(monitor);
      io_.run_for(kCancelCheckInterval);
    }
    state_.stopping = true;
    acceptor_.close();
    io_.poll();
  }

  void wait() { threads_.clear(); }

 private:
  void accept_next(Monitor& monitor) {
    threads_.remove_if(
        [](const auto& each) { return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    const bool is_full = threads_.size() >= options_.max_connections;
    if (is_full) ++state_.times_full;
    if (accepting_ || is_full || state_.stopping) return;
    accepting_ = true;
    acceptor_.async_accept([this, &monitor](const Connection::ErrorCode& error, Tcp::socket socket) {
      accepting_ = false;
      // The process may be out of descriptors for now. `run` tries again.
      if (error) return;
      close_on_exec(socket.native_handle());
      try {
        threads_.push_back(std::async(std::launch::async, &Listener::serve, this, std::move(socket)));
      } catch (const std::system_error& failure) {
        monitor.note(fmt("A connection was closed, as no thread could be started for it: {}", failure.what()));
      }
      accept_next(monitor);
    });
  }

  void serve(Tcp::socket socket) {
    // Ctrl-C, and a service manager's SIGTERM, go to child processes too. Those that this thread starts, such as
    // ffmpeg, inherit its signal mask and can finish their request.
    block_stop_signals();
    Connection connection(std::move(socket), options_.idle_seconds);
    serve_(connection, state_);
  }

  ListenOptions options_;
  ServeConnection serve_;
  asio::io_context io_;
  Tcp::acceptor acceptor_;
  int port_;
  bool accepting_ = false;
  ListenerState state_;
  std::list<std::future<void>> threads_;  // Destroying one waits for it.
};

TcpServer::TcpServer(const ListenOptions& options, ServeConnection serve)
    : listener_(std::make_unique<Listener>(options, std::move(serve))) {}

TcpServer::~TcpServer() = default;

int TcpServer::port() const { return listener_->port(); }

void TcpServer::run(Monitor& monitor) { listener_->run(monitor); }

void TcpServer::wait() { listener_->wait(); }

}  // namespace voxport
