#include "server/http/connection.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "base/stopwatch.h"

namespace voxport {
namespace {

constexpr int kPollMilliseconds = 100;
constexpr double kLingerSeconds = 2;

bool should_try_again() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Connection::Connection(Descriptor socket, double idle_seconds)
    : socket_(std::move(socket)), idle_seconds_(idle_seconds), patience_(idle_seconds) {
  fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

bool Connection::is_ready(short events) const {
  pollfd entry{.fd = socket_.get(), .events = events};
  return poll(&entry, 1, kPollMilliseconds) > 0;
}

bool Connection::await_request(const std::function<bool()>& give_up) {
  patience_ = idle_seconds_;
  const Stopwatch waited;
  while (unread_.empty() && !is_ready(POLLIN)) {
    if (give_up() || waited.seconds() > idle_seconds_) return false;
  }
  return true;
}

size_t Connection::transfer(short events, const std::function<ssize_t()>& call) {
  for (;;) {
    const ssize_t count = call();
    if (count > 0) {
      patience_ = std::min(idle_seconds_, patience_ + (static_cast<double>(count) / kSlowestRate));
      return static_cast<size_t>(count);
    }
    const bool left = count == 0 || !should_try_again();
    if (left || patience_ <= 0) {
      trouble_ = left ? Trouble::left : Trouble::stalled;
      return 0;
    }
    const Stopwatch waited;
    is_ready(events);
    patience_ -= waited.seconds();
  }
}

size_t Connection::read(std::span<char> into) {
  if (allowance_ == 0 && trouble_ == Trouble::none) trouble_ = Trouble::overran;
  if (trouble_ != Trouble::none) return 0;
  if (unread_.empty()) {
    unread_ = {buffer_.data(), transfer(POLLIN, [&] { return recv(socket(), buffer_.data(), buffer_.size(), 0); })};
  }
  const auto count = std::min<uint64_t>({into.size(), unread_.size(), allowance_});
  std::ranges::copy(unread_.first(count), into.begin());
  unread_ = unread_.subspan(count);
  allowance_ -= count;
  return count;
}

bool Connection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t count = transfer(POLLOUT, [&] { return send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL); });
    if (count == 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

bool Connection::has_left() const {
#ifdef POLLRDHUP
  // Unlike a peek, this sees past bytes that were not read.
  pollfd entry{.fd = socket(), .events = POLLRDHUP};
  return poll(&entry, 1, 0) > 0;
#else
  char byte = 0;
  const ssize_t count = recv(socket(), &byte, 1, MSG_PEEK);
  return count == 0 || (count < 0 && !should_try_again());
#endif
}

void Connection::linger() {
  shutdown(socket(), SHUT_WR);
  const Stopwatch waited;
  while (waited.seconds() < kLingerSeconds) {
    if (is_ready(POLLIN) && recv(socket(), buffer_.data(), buffer_.size(), 0) <= 0) return;
  }
}

}  // namespace voxport
