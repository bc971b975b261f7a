#include "server/http/connection.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/os/descriptor.h"
#include "base/os/polling.h"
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
  return direction == Socket::wait_read ? becomes_readable(descriptor_, longest)
                                        : becomes_writable(descriptor_, longest);
}

Connection::Socket Connection::socket_for(boost::asio::io_context& io) const {
  const auto protocol = socket_.local_endpoint().protocol();
  return {io, protocol, duplicate(descriptor_).release()};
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

bool Connection::has_left() const { return peer_has_closed(descriptor_); }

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
