// The one batch scheduler: threads that feed a recognizer with the clips of every file and request in flight.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "pipeline/schedule/batch_queue.h"

namespace voxport {

struct SchedulerLoad {
  size_t waiting_clips = 0;
  // Started since the beginning.
  uint64_t batches = 0;
  uint64_t clips = 0;
};

// The message of what `action` throws, if anything.
std::optional<std::string> failure_of(const std::function<void()>& action);

// A worker that is idle takes whatever waits, so batches grow with the load and nobody waits for one to fill.
class Scheduler {
 public:
  // `recognizer` must outlive it.
  Scheduler(const Recognizer& recognizer, int workers);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { stop(); }

  // Waits for room. A worker then calls the track's `recognized` or `failed`, unless it is no longer wanted.
  void submit(const std::shared_ptr<Track>& track, SpeechClip clip);
  // To be called when a track stops being wanted. A running batch stops too, if none of its clips is.
  void drop_unwanted();
  // Until those batches have stopped, which may take one run of a graph.
  void wait_for_unwanted();

  // See BatchQueue.
  std::shared_ptr<const void> reserve_for_live() const { return queue_.reserve_for_live(); }
  int workers() const { return workers_; }
  SchedulerLoad load() const;

 private:
  void stop();
  void work();
  void run(std::span<const QueuedClip> batch);
  void recognize(std::span<const QueuedClip> batch);

  const Recognizer* recognizer_;
  int workers_;
  bool fixed_window_;

  mutable std::mutex mutex_;  // Also for the context and the stage of every track.
  std::condition_variable changed_;
  BatchQueue queue_;
  std::set<const std::vector<QueuedClip>*> running_;
  SchedulerLoad load_;
  int idle_workers_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace voxport
