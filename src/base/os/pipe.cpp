#include "base/os/pipe.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/os/network.h"
#include "base/os/polling.h"

namespace voxport {

std::optional<size_t> read_some(const Descriptor& input, std::span<char> into) {
  if (!becomes_readable(input.get())) return 0;
  const ssize_t count = ::read(input.get(), into.data(), into.size());
  if (count < 0 && errno != EINTR && errno != EAGAIN) fail_with_errno("cannot read it");
  if (count == 0) return std::nullopt;
  return std::max<ssize_t>(count, 0);
}

std::pair<Descriptor, Descriptor> connected_sockets() {
  std::array<int, 2> ends{};
#ifdef __APPLE__
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) fail_with_errno("cannot make a pipe");
  for (const int end : ends) close_on_exec(end);
#else
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_with_errno("cannot make a pipe");
#endif
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<size_t> send_some(const Descriptor& socket, std::string_view bytes) {
  const ssize_t count = send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count >= 0) return count;
  if (errno != EINTR && errno != EAGAIN) return std::nullopt;
  becomes_writable(socket.get());
  return 0;
}

void stop_sending(const Descriptor& socket) { shutdown(socket.get(), SHUT_WR); }

bool PipeBuffer::ready(size_t count) {
  while (!ended_ && bytes_.size() < count) {
    monitor_->throw_if_cancelled();
    const size_t held = bytes_.size();
    bytes_.resize(count);
    const std::optional<size_t> added = reader_(std::span(bytes_).subspan(held));
    bytes_.resize(held + added.value_or(0));
    ended_ = !added;
    if (added == 0U) return false;
  }
  return true;
}

std::string_view PipeBuffer::peek(size_t count) {
  while (!ready(count)) {
  }
  return std::string_view(bytes_).substr(0, count);
}

}  // namespace voxport
