// Tasks that other threads post to the one thread that owns some state, which then needs no lock.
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
  using PostedTask = std::function<void()>;

  void post(PostedTask task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    changed_.notify_all();
  }

  // Back-pressure, for a sender that can wait until the owner has caught up.
  void wait_for_room() {
    constexpr size_t kMaxPostedTasks = 256;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || tasks_.size() < kMaxPostedTasks; });
  }

  // Empty if nothing came in time.
  std::vector<PostedTask> take(std::chrono::milliseconds timeout = {}) {
    std::unique_lock lock(mutex_);
    if (timeout.count() > 0) changed_.wait_for(lock, timeout, [&] { return !tasks_.empty(); });
    changed_.notify_all();
    return std::exchange(tasks_, {});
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
  std::vector<PostedTask> tasks_;
  std::atomic<bool> closed_ = false;
};

}  // namespace voxport
