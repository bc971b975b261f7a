#include "base/os/signals.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <vector>

namespace voxport {
namespace {

constexpr std::array kStopSignals = {SIGINT, SIGTERM, SIGHUP};
constexpr std::array kWriteSignals = {SIGPIPE, SIGXFSZ};

// 0 until a stop signal comes.
std::atomic<time_t> first_signal_time = 0;

// A launcher may pass on a signal that this process got too, so only a later one means "do not wait".
void on_stop_signal(int number) {
  const time_t now = time(nullptr);
  time_t first = 0;
  if (first_signal_time.compare_exchange_strong(first, now) || now - first < 2) return;
  signal(number, SIG_DFL);
  raise(number);
}

template <class Numbers>
sigset_t signal_set(const Numbers& numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

void discard_if_pending(int number) {
  sigset_t pending;
  if (sigpending(&pending) != 0 || sigismember(&pending, number) != 1) return;
  const sigset_t one = signal_set(std::array{number});
#ifdef __APPLE__
  sigwait(&one, &number);
#else
  // Another thread may have taken it since.
  const timespec no_wait{};
  sigtimedwait(&one, nullptr, &no_wait);
#endif
}

class SignalStack {
 public:
  explicit SignalStack(size_t bytes) : memory_(bytes) {
    stack_t stack{};
    stack.ss_sp = memory_.data();
    stack.ss_size = memory_.size();
    installed_ = sigaltstack(&stack, &earlier_) == 0;
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() {
    if (installed_) sigaltstack(&earlier_, nullptr);
  }

 private:
  std::vector<char> memory_;
  stack_t earlier_{};
  bool installed_ = false;
};

}  // namespace

void take_over_signals() {
  for (const int number : kStopSignals) {
    // Without SA_RESTART, so that a read from a silent pipe ends. What `nohup` ignores stays ignored.
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = on_stop_signal;
    sigaction(number, &action, nullptr);
  }
  for (const int number : kWriteSignals) signal(number, SIG_IGN);
  // If a launcher left it ignored, the status of every child would be lost, and a killed ffmpeg seem to have finished.
  signal(SIGCHLD, SIG_DFL);
}

bool got_stop_signal() { return first_signal_time != 0; }

void block_stop_signals() {
  const sigset_t signals = signal_set(kStopSignals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void QuietWriteSignals::resume() {
  const sigset_t signals = signal_set(kWriteSignals);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  for (size_t i = 0; i < held_.size(); ++i) held_[i] = sigismember(&before, kWriteSignals[i]) != 1;
}

void QuietWriteSignals::pause() {
  sigset_t held;
  sigemptyset(&held);
  for (size_t i = 0; i < held_.size(); ++i) {
    if (!held_[i]) continue;
    discard_if_pending(kWriteSignals[i]);
    sigaddset(&held, kWriteSignals[i]);
  }
  pthread_sigmask(SIG_UNBLOCK, &held, nullptr);
}

std::shared_ptr<void> install_signal_stack(size_t bytes) { return std::make_shared<SignalStack>(bytes); }

}  // namespace voxport
