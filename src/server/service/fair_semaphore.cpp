#include "server/service/fair_semaphore.h"

#include <algorithm>

namespace voxport {

void FairSemaphore::Permit::acquire(const Monitor& monitor) {
  constexpr std::chrono::milliseconds kCancelCheckInterval(50);
  std::unique_lock lock(semaphore_.mutex_);
  const auto position = semaphore_.queue_.insert(semaphore_.queue_.end(), this);
  while (std::distance(semaphore_.queue_.begin(), position) >= semaphore_.permits_) {
    monitor.throw_if_cancelled();
    semaphore_.released_.wait_for(lock, kCancelCheckInterval);
  }
}

void FairSemaphore::Permit::release() {
  const std::scoped_lock lock(semaphore_.mutex_);
  semaphore_.queue_.remove(this);
  semaphore_.released_.notify_all();
}

}  // namespace voxport
