#include "base/os/polling.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace voxport {
namespace {

bool poll_one(int descriptor, short event, std::chrono::milliseconds longest) {
  pollfd entry{.fd = descriptor, .events = event};
  return poll(&entry, 1, static_cast<int>(longest.count())) > 0;
}

}  // namespace

bool becomes_readable(int descriptor, std::chrono::milliseconds longest) {
  return poll_one(descriptor, POLLIN, longest);
}

bool becomes_writable(int descriptor, std::chrono::milliseconds longest) {
  return poll_one(descriptor, POLLOUT, longest);
}

bool peer_has_closed(int socket) {
#ifdef POLLRDHUP
  // Unlike a peek, this sees past bytes that were not read.
  return poll_one(socket, POLLRDHUP, {});
#else
  char byte = 0;
  const ssize_t count = recv(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
  return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
#endif
}

}  // namespace voxport
