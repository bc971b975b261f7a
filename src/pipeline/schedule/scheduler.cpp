#include "pipeline/schedule/scheduler.h"

#include <algorithm>

#include "pipeline/schedule/retry.h"

namespace voxport {
namespace {

constexpr int kMaxWorkers = 256;

bool is_wanted(const QueuedClip& queued) { return queued.track->wanted(); }

class BatchMonitor final : public Monitor {
 public:
  explicit BatchMonitor(std::span<const QueuedClip> batch) : batch_(batch) {}
  bool cancelled() const override { return std::ranges::none_of(batch_, is_wanted); }

 private:
  std::span<const QueuedClip> batch_;
};

}  // namespace

std::optional<std::string> failure_of(const std::function<void()>& action) {
  try {
    action();
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return error.what();
  }
}

Scheduler::Scheduler(const Recognizer& recognizer, int workers)
    : recognizer_(&recognizer),
      workers_(workers),
      fixed_window_(recognizer.limits().fixed_window),
      queue_(recognizer.limits(), workers),
      idle_workers_(workers) {
  if (workers < 1 || workers > kMaxWorkers) {
    fail_usage("cannot run {} batches side by side; choose from 1 to {}", workers, kMaxWorkers);
  }
  try {
    for (int count = 0; count < workers; ++count) threads_.emplace_back([this] { work(); });
  } catch (const std::exception&) {
    stop();
    rethrow_with_context("cannot start a thread");
  }
}

void Scheduler::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Scheduler::submit(const std::shared_ptr<Track>& track, SpeechClip clip) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !track->wanted() || queue_.has_room(track->caller); });
  if (!track->wanted()) return;
  const bool first = track->stage == Track::Stage::fresh;
  const bool detects_language = first && fixed_window_ && track->context.options.language.empty();
  if (first) track->stage = detects_language ? Track::Stage::detecting_language : Track::Stage::open;
  queue_.push({track, std::move(clip), detects_language});
  changed_.notify_all();
}

void Scheduler::drop_unwanted() {
  const std::scoped_lock lock(mutex_);
  queue_.drop_unwanted();
  changed_.notify_all();
}

void Scheduler::wait_for_unwanted() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] {
    return std::ranges::all_of(running_, [](const auto* batch) { return std::ranges::any_of(*batch, is_wanted); });
  });
}

SchedulerLoad Scheduler::load() const {
  const std::scoped_lock lock(mutex_);
  return {queue_.size(), load_.batches, load_.clips};
}

void Scheduler::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || queue_.can_start(); });
    if (stopping_) return;
    const std::vector<QueuedClip> batch = queue_.take_batch(idle_workers_--);
    running_.insert(&batch);
    ++load_.batches;
    load_.clips += batch.size();
    changed_.notify_all();

    lock.unlock();
    run(batch);
    lock.lock();

    running_.erase(&batch);
    ++idle_workers_;
    // Once more, so that whoever came during the batch goes first.
    queue_.end_turn(batch[0].track->caller);
    queue_.drop_unwanted();
    changed_.notify_all();
  }
}

void Scheduler::run(std::span<const QueuedClip> batch) {
  const std::optional<std::string> failure = failure_of([&] { recognize(batch); });
  if (!failure) return;
  // One at a time, to find the clip that failed.
  for (const QueuedClip& queued : batch) {
    if (!is_wanted(queued)) continue;
    const auto own = batch.size() == 1 ? failure : failure_of([&] { recognize({&queued, 1}); });
    if (own) queued.track->failed(*own);
  }
}

void Scheduler::recognize(std::span<const QueuedClip> batch) {
  // Each clip has a copy of its context, so that its text does not depend on which others ran before it or beside it.
  std::vector<ClipJob> jobs;
  jobs.reserve(batch.size());
  std::unique_lock lock(mutex_);
  for (const QueuedClip& queued : batch) jobs.push_back({&queued.clip, queued.track->context});
  lock.unlock();

  std::vector<ClipResult> results = recognize_all_speech(*recognizer_, jobs, BatchMonitor(batch));
  for (size_t row = 0; row < batch.size(); ++row) {
    Track& track = *batch[row].track;
    if (batch[row].detects_language) {
      const std::scoped_lock guard(mutex_);
      track.context.detected_language = jobs[row].context.detected_language;
      queue_.end_language_detection(track);
    }
    const auto failure = failure_of([&] { track.recognized(batch[row].clip, std::move(results[row])); });
    if (failure) track.failed(*failure);
  }
}

}  // namespace voxport
