// Reading and writing what may be a pipe, without ever waiting so long that a cancellation would go unseen.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/monitor.h"
#include "base/os/descriptor.h"

namespace voxport {

// Waits a moment. Returns how many bytes came, which may be 0, or nothing at the end.
std::optional<size_t> read_some(const Descriptor& input, std::span<char> into);

// A pipe that raises no SIGPIPE: the end for `send_some`, then the end to read. Children inherit neither.
std::pair<Descriptor, Descriptor> connected_sockets();
// Waits a moment if it is full. Returns how many bytes went, which may be 0, or nothing if the reader is gone.
std::optional<size_t> send_some(const Descriptor& socket, std::string_view bytes);
// The reader comes to the end, even if a child process holds a copy of `socket`.
void stop_sending(const Descriptor& socket);

// Bytes that can be looked at before they are taken.
class PipeBuffer {
 public:
  // Works as read_some does.
  using Reader = std::function<std::optional<size_t>(std::span<char>)>;

  // `monitor` must outlive it.
  PipeBuffer(Reader reader, const Monitor& monitor) : reader_(std::move(reader)), monitor_(&monitor) {}

  // Waits a moment. True if peek would return at once.
  bool ready(size_t count);
  // The next `count` bytes, or fewer at the end; valid until the next call.
  std::string_view peek(size_t count);
  std::string_view held() const { return bytes_; }
  void drop(size_t count) { bytes_.erase(0, count); }

 private:
  Reader reader_;
  const Monitor* monitor_;
  std::string bytes_;
  bool ended_ = false;
};

}  // namespace voxport
