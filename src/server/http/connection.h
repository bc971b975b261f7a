// A client's socket, which can neither keep the server waiting for long nor send it more than was asked for.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>

#include "base/os/descriptor.h"

namespace voxport {

class Connection {
 public:
  enum class Trouble : uint8_t { none, left, stalled, overran };

  // A client that is slower than this, in bytes a second, uses up its `idle_seconds` in the end.
  static constexpr double kSlowestRate = 1000;

  Connection(Descriptor socket, double idle_seconds);

  // False if no request began in time, or before `give_up` said so.
  bool await_request(const std::function<bool()>& give_up);
  // Reads fail after this many more bytes.
  void allow(uint64_t bytes) { allowance_ = bytes; }
  // Both fail, with 0 or false, for the reason that `trouble` then gives.
  size_t read(std::span<char> into);
  bool write(std::string_view bytes);
  Trouble trouble() const { return trouble_; }

  // Does not wait, and may be called from any thread.
  bool has_left() const;
  // Closing a socket with unread bytes resets it, which can cost the client the answer. This gives it a moment.
  void linger();

  int socket() const { return socket_.get(); }

 private:
  bool is_ready(short events) const;
  // Repeats `call`, a send or a recv, until it moves some bytes.
  size_t transfer(short events, const std::function<ssize_t()>& call);

  Descriptor socket_;
  double idle_seconds_;
  double patience_;
  uint64_t allowance_ = 0;
  Trouble trouble_ = Trouble::none;
  std::array<char, 65536> buffer_;
  std::span<const char> unread_;
};

}  // namespace voxport
