#include "server/http/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <future>
#include <list>
#include <thread>

namespace voxport {
namespace {

using std::chrono_literals::operator""ms;

// Beyond those of the requests for a model: for idle clients, health checks and refusals.
constexpr size_t kSpareConnections = 256;
constexpr auto kPollInterval = 50ms;

Descriptor listen_on(const std::string& host, int port) {
  const std::string doing = fmt("cannot listen on {} port {}", host, port);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first);
  if (error != 0) fail("{}: {}", doing, gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);

  // Of a name's addresses, every client can reach the IPv4 one.
  const addrinfo* address = first;
  while (address != nullptr && address->ai_family != AF_INET) address = address->ai_next;
  if (address == nullptr) address = first;

  Descriptor listening(socket(address->ai_family, SOCK_STREAM, 0));
  const int on = 1;
  const bool listens = listening.get() >= 0 && fcntl(listening.get(), F_SETFD, FD_CLOEXEC) == 0 &&
                       fcntl(listening.get(), F_SETFL, O_NONBLOCK) == 0 &&
                       setsockopt(listening.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                       bind(listening.get(), address->ai_addr, address->ai_addrlen) == 0 &&
                       listen(listening.get(), SOMAXCONN) == 0;
  if (!listens && errno == EADDRINUSE) fail("{}: another program has it; choose another with --port", doing);
  if (!listens) fail_with_errno(doing);
  return listening;
}

int port_of(const Descriptor& socket) {
  // Both families keep the port in the same place.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  if (getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) fail_with_errno("cannot listen");
  return ntohs(address.sin6_port);
}

// None if no client comes soon. A child process that inherited the socket would keep the connection open.
Descriptor next_client(const Descriptor& listening) {
  pollfd entry{.fd = listening.get(), .events = POLLIN};
  if (poll(&entry, 1, kPollInterval.count()) <= 0) return Descriptor();
#ifdef __APPLE__
  Descriptor client(accept(listening.get(), nullptr, nullptr));
  fcntl(client.get(), F_SETFD, FD_CLOEXEC);
#else
  Descriptor client(accept4(listening.get(), nullptr, nullptr, SOCK_CLOEXEC));
#endif
  // The process may be out of descriptors for now.
  if (client.get() < 0) std::this_thread::sleep_for(kPollInterval);
  return client;
}

// Ctrl-C, and a service manager's SIGTERM, go to child processes too. Those that this thread starts, such as ffmpeg,
// inherit this and can finish their request.
void block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

Listener::Listener(const ServerOptions& options, RequestHandler handler)
    : socket_(listen_on(options.host, options.port)),
      port_(port_of(socket_)),
      idle_seconds_(options.limits.idle_seconds),
      max_connections_(options.limits.requests + kSpareConnections),
      protocol_(std::move(handler), idle_seconds_) {}

void Listener::converse(Descriptor socket) {
  block_stop_signals();
  Connection connection(std::move(socket), idle_seconds_);
  while (connection.await_request([&] { return stopping_ || crowded_; })) {
    if (!protocol_.answer(connection, /*is_last=*/stopping_)) return connection.linger();
  }
}

void Listener::run(Monitor& monitor) {
  std::list<std::future<void>> conversations;
  while (!monitor.cancelled()) {
    conversations.remove_if([](const auto& each) { return each.wait_for(0ms) == std::future_status::ready; });
    // New clients wait in the system's queue, while the idle ones are sent away.
    crowded_ = conversations.size() >= max_connections_;
    if (crowded_) {
      std::this_thread::sleep_for(kPollInterval);
    } else if (Descriptor client = next_client(socket_); client.get() >= 0) {
      try {
        conversations.push_back(std::async(std::launch::async, &Listener::converse, this, std::move(client)));
      } catch (const std::system_error& error) {
        monitor.note(fmt("A client was turned away, for want of a thread: {}", error.what()));
      }
    }
  }
  socket_ = Descriptor();
  stopping_ = true;
  monitor.note("Stopping when the requests under way are answered.");
}

}  // namespace voxport
