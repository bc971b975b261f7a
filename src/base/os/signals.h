// The stop signals are SIGINT (Ctrl-C), SIGTERM and SIGHUP. The write signals are SIGPIPE and SIGXFSZ, which end a
// process that writes to a pipe without a reader, or past the limit on a file's size.
#pragma once

#include <array>
#include <memory>

namespace voxport {

// For the command alone, as a library may not touch its host's handlers. A stop signal is then only noted, and
// interrupts a read or a write; another, seconds later, has its usual effect. A write signal becomes the write's error.
void take_over_signals();
bool got_stop_signal();

// For this thread, and the threads and child processes that it starts.
void block_stop_signals();

// While it lasts, a write on this thread, or on one that it starts, fails without a signal. No handler is touched.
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
  std::array<bool, 2> held_{};  // For each write signal: whether this blocked it.
};

// Gives this thread an alternate signal stack of that size, where the system allows it, until the result goes.
std::shared_ptr<void> install_signal_stack(size_t bytes);

}  // namespace voxport
