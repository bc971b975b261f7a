// Reading what may be a pipe, without ever waiting so long that a cancellation would go unseen.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <thread>

#include "base/monitor.h"
#include "base/os/descriptor.h"

namespace voxport {

// A pipe to which `send` can write without raising SIGPIPE: the end to write to, which never blocks, then the end to
// read. Children inherit neither.
std::pair<Descriptor, Descriptor> connected_sockets();
// Another descriptor for the same open file, with which it shares its position.
Descriptor duplicate(int number);
bool is_regular_file(const Descriptor& descriptor);
// Waits a moment. Returns how many bytes came, which may be 0, or nothing at the end.
std::optional<size_t> read_some(const Descriptor& input, std::span<char> into);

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

// A pipe's whole content for a child process, although its start has been read already.
class PipeRelay {
 public:
  PipeRelay(std::string start, Descriptor rest);
  PipeRelay(const PipeRelay&) = delete;
  PipeRelay& operator=(const PipeRelay&) = delete;
  ~PipeRelay();

  const Descriptor& output() const { return output_; }

 private:
  void copy(std::string bytes, const Descriptor& rest);

  Descriptor output_;
  Descriptor input_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace voxport
