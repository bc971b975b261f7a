#include "base/os/write_signals.h"

#include <pthread.h>

#include <array>

namespace voxport {
namespace {

constexpr std::array kSignals = {SIGPIPE, SIGXFSZ};

bool is_pending(int number) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, number) == 1;
}

void discard(int number) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
#ifdef __APPLE__
  sigwait(&one, &number);
#else
  // Another thread may have taken it since.
  const timespec no_wait{};
  sigtimedwait(&one, nullptr, &no_wait);
#endif
}

}  // namespace

void QuietWriteSignals::resume() {
  sigset_t before;
  sigemptyset(&held_);
  for (const int number : kSignals) sigaddset(&held_, number);
  pthread_sigmask(SIG_BLOCK, &held_, &before);
  for (const int number : kSignals) {
    if (sigismember(&before, number) == 1) sigdelset(&held_, number);
  }
}

void QuietWriteSignals::pause() {
  for (const int number : kSignals) {
    if (sigismember(&held_, number) == 1 && is_pending(number)) discard(number);
  }
  pthread_sigmask(SIG_UNBLOCK, &held_, nullptr);
}

}  // namespace voxport
