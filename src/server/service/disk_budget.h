// The room that all uploads together may take on disk.
#pragma once

#include <atomic>
#include <cstdint>

namespace voxport {

class DiskBudget {
 public:
  // What one upload has taken, which goes back when it ends.
  class Share {
   public:
    explicit Share(DiskBudget& budget) : budget_(&budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { budget_->left_ += bytes_; }

    // False, with nothing taken, if there is not that much left.
    bool grow(uint64_t bytes) {
      uint64_t left = budget_->left_;
      do {
        if (left < bytes) return false;
      } while (!budget_->left_.compare_exchange_weak(left, left - bytes));
      bytes_ += bytes;
      return true;
    }

   private:
    DiskBudget* budget_;
    uint64_t bytes_ = 0;
  };

  explicit DiskBudget(uint64_t bytes) : left_(bytes) {}

 private:
  std::atomic<uint64_t> left_;
};

}  // namespace voxport
