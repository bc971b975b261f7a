// Work that other threads leave for the one thread that owns some state, which then needs no lock.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace voxport {

class Mailbox {
 public:
  using Letter = std::function<void()>;

  void post(Letter letter) {
    const std::scoped_lock lock(mutex_);
    letters_.push_back(std::move(letter));
    changed_.notify_all();
  }

  // For a sender that can wait, so that an owner who is held up holds it up too.
  void wait_for_room() {
    constexpr size_t kMaxLetters = 256;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || letters_.size() < kMaxLetters; });
  }

  // Empty if nothing came in time.
  std::vector<Letter> take(std::chrono::milliseconds patience = {}) {
    std::unique_lock lock(mutex_);
    if (patience.count() > 0) changed_.wait_for(lock, patience, [&] { return !letters_.empty(); });
    changed_.notify_all();
    return std::exchange(letters_, {});
  }

  // The owner will take no more.
  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }
  bool closed() const { return closed_; }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Letter> letters_;
  std::atomic<bool> closed_ = false;
};

}  // namespace voxport
