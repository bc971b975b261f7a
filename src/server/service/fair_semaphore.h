// A counting semaphore whose waiters are served first in, first out, and can be cancelled.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "base/monitor.h"

namespace voxport {

class FairSemaphore {
 public:
  explicit FairSemaphore(int permits) : permits_(permits) {}

  // Not held until it is acquired. Its destructor releases it.
  class Permit {
   public:
    explicit Permit(FairSemaphore& semaphore) : semaphore_(semaphore) {}
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit() { release(); }

    // Waits behind those that asked earlier. Throws if `monitor` cancels first.
    void acquire(const Monitor& monitor);
    void release();

   private:
    FairSemaphore& semaphore_;
  };

 private:
  int permits_;
  std::mutex mutex_;
  std::condition_variable released_;
  std::list<const Permit*> queue_;  // The first `permits_` are held, and the rest wait.
};

}  // namespace voxport
