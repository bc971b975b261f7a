#include "base/os/pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace voxport {
namespace {

constexpr int kMomentMilliseconds = 50;
constexpr size_t kPipeBytes = 65'536;

bool wait_a_moment(const Descriptor& descriptor, short event) {
  pollfd entry{.fd = descriptor.get(), .events = event};
  return poll(&entry, 1, kMomentMilliseconds) > 0;
}

}  // namespace

std::pair<Descriptor, Descriptor> connected_sockets() {
  std::array<int, 2> ends{};
#ifdef __APPLE__
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) fail_with_errno("cannot make a pipe");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
#else
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_with_errno("cannot make a pipe");
#endif
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor duplicate(int number) {
  const int copy = fcntl(number, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) fail_with_errno("cannot open it");
  return Descriptor(copy);
}

bool is_regular_file(const Descriptor& descriptor) {
  struct stat status{};
  return fstat(descriptor.get(), &status) == 0 && S_ISREG(status.st_mode);
}

std::optional<size_t> read_some(const Descriptor& input, std::span<char> into) {
  if (!wait_a_moment(input, POLLIN)) return 0;
  const ssize_t count = ::read(input.get(), into.data(), into.size());
  if (count < 0 && errno != EINTR && errno != EAGAIN) fail_with_errno("cannot read it");
  if (count == 0) return std::nullopt;
  return std::max<ssize_t>(count, 0);
}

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

PipeRelay::PipeRelay(std::string start, Descriptor rest) {
  std::tie(input_, output_) = connected_sockets();
  thread_ = std::thread([this, bytes = std::move(start), source = std::move(rest)] {
    try {
      copy(bytes, source);
    } catch (const std::exception&) {
      // The child finds its input cut short, and says so.
      stopping_ = true;
    }
    shutdown(input_.get(), SHUT_WR);
  });
}

PipeRelay::~PipeRelay() {
  stopping_ = true;
  shutdown(input_.get(), SHUT_WR);
  thread_.join();
}

void PipeRelay::copy(std::string bytes, const Descriptor& rest) {
  while (!stopping_) {
    if (bytes.empty()) {
      bytes.resize(kPipeBytes);
      const std::optional<size_t> count = read_some(rest, bytes);
      if (!count) return;
      bytes.resize(*count);
    } else if (wait_a_moment(input_, POLLOUT)) {
      const ssize_t count = send(input_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count < 0 && errno != EINTR && errno != EAGAIN) return;
      bytes.erase(0, std::max<ssize_t>(count, 0));
    }
  }
}

}  // namespace voxport
