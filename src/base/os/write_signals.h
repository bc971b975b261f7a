// Writing to a pipe without a reader, or past the limit on a file's size, raises a signal that ends the process.
#pragma once

#include <csignal>

namespace voxport {

// While it lasts, such a write on this thread, or on one that it starts, only fails. No handler is touched.
class QuietWriteSignals {
 public:
  QuietWriteSignals() { resume(); }
  QuietWriteSignals(const QuietWriteSignals&) = delete;
  QuietWriteSignals& operator=(const QuietWriteSignals&) = delete;
  ~QuietWriteSignals() { pause(); }

  // Around code that is not ours, which should find the thread as it left it.
  void pause();
  void resume();

 private:
  sigset_t held_{};  // Those that were not blocked already.
};

}  // namespace voxport
