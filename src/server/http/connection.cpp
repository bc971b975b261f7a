#include "server/http/connection.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/stopwatch.h"

namespace voxport {

Connection::Connection(Socket socket, double idle_seconds)
    : socket_(std::move(socket)),
      descriptor_(socket_.native_handle()),
      idle_seconds_(idle_seconds),
      seconds_left_(idle_seconds) {
  socket_.non_blocking(true);
  // These fail if the client has already left, which the first read then reports.
  ErrorCode ignored;
  std::ignore = socket_.set_option(boost::asio::ip::tcp::no_delay(true), ignored);
  client_address_ = socket_.remote_endpoint(ignored).address().to_string();
}

// Closing is not enough: a child process that started just as the socket was accepted may hold a copy of it.
Connection::~Connection() {
  ErrorCode ignored;
  std::ignore = socket_.shutdown(Socket::shutdown_both, ignored);
}

// Brief, also because a socket counts as writable only when a third of its buffer is free. A slow reader can take
// minutes over that, while a write would succeed much sooner.
bool Connection::is_ready_soon(Socket::wait_type direction) const {
  return is_ready_within(direction, std::chrono::milliseconds(100));
}

bool Connection::is_ready_within(Socket::wait_type direction, std::chrono::milliseconds longest) const {
  pollfd entry{.fd = descriptor_, .events = static_cast<short>(direction == Socket::wait_read ? POLLIN : POLLOUT)};
  return poll(&entry, 1, static_cast<int>(longest.count())) > 0;
}

Connection::Socket Connection::socket_for(boost::asio::io_context& io) const {
  const auto protocol = socket_.local_endpoint().protocol();
  return {io, protocol, fcntl(descriptor_, F_DUPFD_CLOEXEC, 0)};
}

bool Connection::await_request(const std::function<bool()>& give_up) {
  for (const Stopwatch waited; !is_ready_soon(Socket::wait_read);) {
    if (give_up() || waited.seconds() > idle_seconds_) return false;
  }
  ErrorCode error;
  return socket_.available(error) > 0;
}

size_t Connection::transfer(Socket::wait_type direction, const std::function<size_t()>& attempt, ErrorCode& error) {
  size_t count = attempt();
  while (error == boost::asio::error::would_block && seconds_left_ > 0) {
    const Stopwatch waited;
    is_ready_soon(direction);
    seconds_left_ -= waited.seconds();
    count = attempt();
  }
  if (error == boost::asio::error::would_block) error = boost::asio::error::timed_out;
  seconds_left_ = std::min(idle_seconds_, seconds_left_ + (static_cast<double>(count) / kMinBytesPerSecond));
  return count;
}

bool Connection::has_left() const {
#ifdef POLLRDHUP
  // Unlike a peek, this sees past bytes that were not read.
  pollfd entry{.fd = descriptor_, .events = POLLRDHUP};
  return poll(&entry, 1, 0) > 0;
#else
  char byte = 0;
  const ssize_t count = recv(descriptor_, &byte, 1, MSG_PEEK);
  return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
#endif
}

void Connection::linger() {
  constexpr double kLingerSeconds = 2;
  ErrorCode error;
  std::ignore = socket_.shutdown(Socket::shutdown_send, error);
  std::array<char, 65536> discarded{};
  for (const Stopwatch waited; !error && waited.seconds() < kLingerSeconds;) {
    if (is_ready_soon(Socket::wait_read)) socket_.read_some(boost::asio::buffer(discarded), error);
  }
}

}  // namespace voxport
