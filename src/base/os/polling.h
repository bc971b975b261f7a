// Waiting for a pipe or a socket. These take a descriptor's number, as Asio owns the server's sockets.
#pragma once

#include <chrono>

namespace voxport {

// What "a moment" is: the longest that a wait lasts before it looks for a cancellation.
constexpr std::chrono::milliseconds kCancelCheckInterval{50};

// True also at the end and after a failure, which the next read or write then reports. A signal ends the wait.
bool becomes_readable(int descriptor, std::chrono::milliseconds longest = kCancelCheckInterval);
bool becomes_writable(int descriptor, std::chrono::milliseconds longest = kCancelCheckInterval);

// Whether the other end of a socket has closed at least its sending half. Does not wait.
bool peer_has_closed(int socket);

}  // namespace voxport
