#include "server/turns.h"

#include <algorithm>

namespace voxport {

void Turns::Place::wait(const Monitor& monitor) {
  constexpr std::chrono::milliseconds kCancelCheckInterval(50);
  std::unique_lock lock(turns_.mutex_);
  const auto place = turns_.line_.insert(turns_.line_.end(), this);
  while (std::distance(turns_.line_.begin(), place) >= turns_.at_once_) {
    monitor.throw_if_cancelled();
    turns_.moved_.wait_for(lock, kCancelCheckInterval);
  }
}

void Turns::Place::leave() {
  const std::scoped_lock lock(turns_.mutex_);
  turns_.line_.remove(this);
  turns_.moved_.notify_all();
}

}  // namespace voxport
