// Cuts what comes through a pipe into the files that were joined in it, and lets several decoders read each.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "audio/decode/join_finder.h"
#include "base/os/pipe.h"

namespace voxport {

// Any thread may use it.
class PipeSplitter : public std::enable_shared_from_this<PipeSplitter> {
 public:
  explicit PipeSplitter(const Descriptor& pipe) : pipe_(duplicate(pipe.get())) {}

  // From the start of the present file to its end, without the metadata that follows its sound. Bytes are kept for as
  // long as some reader has yet to read them, up to a limit.
  PipeBuffer::Reader reader();
  // Once the readers are gone, drops what is left of the present file. False if no other follows.
  bool next_file(const Monitor& monitor);

 private:
  std::optional<size_t> read(uint64_t& position, std::span<char> into);
  // Waits a moment for more of the present file.
  void take_more(std::unique_lock<std::mutex>& lock);
  // False if that needs more bytes.
  bool sort_bytes();
  void forget_what_was_read();

  Descriptor pipe_;
  std::mutex mutex_;
  bool pipe_ended_ = false;
  std::string unsorted_;
  JoinFinder finder_;
  JoinFinder::Section section_{};  // What is left of it.
  bool file_ended_ = false;
  std::string kept_;
  uint64_t kept_start_ = 0;  // In the present file.
  std::vector<std::weak_ptr<uint64_t>> positions_;
};

// Passes what a reader gives to a child process, on a thread of its own.
class Feeder {
 public:
  explicit Feeder(PipeBuffer::Reader reader);
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;
  ~Feeder();

  const Descriptor& output() const { return ends_.second; }
  // Throws what the reader threw, if anything. To the child that looked like the end.
  void check() const;

 private:
  void feed(const PipeBuffer::Reader& reader) const;

  std::pair<Descriptor, Descriptor> ends_ = connected_sockets();
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace voxport
