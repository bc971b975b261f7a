// A limit on how many of something there may be at once.
#pragma once

#include <atomic>
#include <memory>

#include "base/format.h"

namespace voxport {

class Slots {
 public:
  using Slot = std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)>;

  Slots(int limit, const char* things) : limit_(limit), things_(things) {}

  // Null if all are taken. Its destructor gives it back.
  Slot take() {
    int count = taken_;
    while (count < limit_ && !taken_.compare_exchange_weak(count, count + 1)) {
    }
    return {count < limit_ ? &taken_ : nullptr, [](std::atomic<int>* taken) { --*taken; }};
  }

  int taken() const { return taken_; }
  std::string why_full() const { return fmt("the server is busy with its limit of {} {}", limit_, things_); }

 private:
  int limit_;
  const char* things_;
  std::atomic<int> taken_ = 0;
};

}  // namespace voxport
