#include "pipeline/schedule/batch_queue.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

namespace voxport {
namespace {

// How many batches' worth of clips are searched for like lengths.
constexpr int kSortedBatches = 4;
// Padding is computed like any other audio, so past this ratio of lengths two calls are cheaper than one.
constexpr double kMaxLengthRatio = 1.25;
// A clip that detects the language runs before the others of its track, so only a few may try.
constexpr int kMaxClipsToDetectLanguage = 4;

}  // namespace

void BatchQueue::drop_unwanted() {
  std::erase_if(clips_, [](const QueuedClip& queued) { return !queued.track->wanted(); });
}

void BatchQueue::end_turn(const void* caller) {
  std::ranges::stable_partition(clips_, [&](const QueuedClip& queued) { return queued.track->caller != caller; });
}

void BatchQueue::end_language_detection(Track& track) {
  if (!track.context.detected_language.empty() || ++track.clips_without_language >= kMaxClipsToDetectLanguage) {
    track.stage = Track::Stage::open;
    return;
  }
  const auto next =
      std::ranges::find_if(clips_, [&](const QueuedClip& queued) { return queued.track.get() == &track; });
  if (next == clips_.end()) {
    track.stage = Track::Stage::fresh;
  } else {
    next->detects_language = true;
  }
}

bool BatchQueue::can_start() const { return std::ranges::any_of(clips_, &QueuedClip::can_start); }

bool BatchQueue::has_room(const void* caller) const {
  if (std::ranges::none_of(clips_, [&](const QueuedClip& queued) { return queued.track->caller == caller; }))
    return true;
  double seconds = 0;
  for (const QueuedClip& queued : clips_) seconds += queued.clip.seconds();
  const int batches = workers_ + (limits_.fixed_window ? 0 : kSortedBatches - 1);
  return std::ssize(clips_) < int64_t{batches} * limits_.batch_clips && seconds < batches * limits_.batch_seconds;
}

// The clips that can start: the first, then its companions from the best to the worst.
std::vector<size_t> BatchQueue::candidates() const {
  std::vector<std::pair<double, size_t>> ranked;
  std::map<const void*, int> counts;
  for (size_t index = 0; index < clips_.size(); ++index) {
    const QueuedClip& queued = clips_[index];
    if (!queued.can_start()) continue;
    const bool is_live = queued.track->is_live;
    if (!ranked.empty() && live_.use_count() > 1 && !(is_live && clips_[ranked[0].second].track->is_live)) continue;
    const double first = clips_[ranked.empty() ? index : ranked[0].second].clip.seconds();
    const double difference = std::fabs(std::log(queued.clip.seconds() / first));
    ranked.emplace_back(limits_.fixed_window ? counts[queued.track->caller]++ : difference, index);
  }
  std::ranges::sort(ranked);
  const auto indices = std::views::values(ranked);
  return {indices.begin(), indices.end()};
}

std::vector<size_t> BatchQueue::choose_batch(int idle_workers) const {
  const std::vector<size_t> ranked = candidates();
  const auto most = std::min<int64_t>(limits_.batch_clips, (std::ssize(ranked) + idle_workers - 1) / idle_workers);
  std::vector<size_t> chosen;
  double shortest = INFINITY;
  double longest = 0;
  for (const size_t index : ranked) {
    shortest = std::min(shortest, clips_[index].clip.seconds());
    longest = std::max(longest, clips_[index].clip.seconds());
    const int64_t count = std::ssize(chosen) + 1;
    const bool fits = count <= most && static_cast<double>(count) * longest <= limits_.batch_seconds &&
                      (limits_.fixed_window || longest <= kMaxLengthRatio * shortest);
    if (!fits && !chosen.empty()) break;
    chosen.push_back(index);
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::vector<QueuedClip> BatchQueue::take_batch(int idle_workers) {
  const std::vector<size_t> chosen = choose_batch(idle_workers);
  std::vector<QueuedClip> batch;
  batch.reserve(chosen.size());
  for (const size_t index : chosen) batch.push_back(std::move(clips_[index]));
  for (const size_t index : std::views::reverse(chosen)) clips_.erase(clips_.begin() + static_cast<ptrdiff_t>(index));
  if (!batch.empty()) end_turn(batch[0].track->caller);
  return batch;
}

}  // namespace voxport
