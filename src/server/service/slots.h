// A limit on how many of something there may be at once.
#pragma once

#include <atomic>
#include <memory>

namespace voxport {

class Slots {
 public:
  using Slot = std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)>;

  explicit Slots(int limit) : limit_(limit) {}

  // Null if all are taken. Its destructor gives it back.
  Slot take() {
    int count = taken_;
    while (count < limit_ && !taken_.compare_exchange_weak(count, count + 1)) {
    }
    return {count < limit_ ? &taken_ : nullptr, [](std::atomic<int>* taken) { --*taken; }};
  }

  int taken() const { return taken_; }
  int limit() const { return limit_; }

 private:
  int limit_;
  std::atomic<int> taken_ = 0;
};

}  // namespace voxport
