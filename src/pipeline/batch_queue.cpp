#include "pipeline/batch_queue.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace voxport {
namespace {

// How many batches' worth of clips are searched for like lengths.
constexpr int kSortedBatches = 4;
// Padding is computed like any other audio, so past this ratio of lengths two calls are cheaper than one.
constexpr double kMaxLengthRatio = 1.25;

}  // namespace

void BatchQueue::drop(size_t recording) {
  std::erase_if(clips_, [&](const QueuedClip& queued) { return queued.recording == recording; });
}

bool BatchQueue::full() const {
  const int batches = limits_.fixed_window || limits_.batch_clips <= 1 ? 1 : kSortedBatches;
  return !empty() &&
         (std::ssize(clips_) >= int64_t{batches} * limits_.batch_clips || seconds() >= batches * limits_.batch_seconds);
}

double BatchQueue::seconds() const {
  double sum = 0;
  for (const QueuedClip& queued : clips_) sum += queued.clip.seconds();
  return sum;
}

std::vector<size_t> BatchQueue::choose_batch() const {
  const auto length = [&](size_t index) { return clips_[index].clip.seconds(); };
  std::vector<size_t> candidates(clips_.size() - 1);
  std::iota(candidates.begin(), candidates.end(), 1);
  if (!limits_.fixed_window) {
    std::ranges::sort(candidates, {},
                      [&](size_t index) { return std::pair(std::fabs(std::log(length(index) / length(0))), index); });
  }

  std::vector<size_t> chosen{0};
  double shortest = length(0);
  double longest = length(0);
  for (const size_t index : candidates) {
    shortest = std::min(shortest, length(index));
    longest = std::max(longest, length(index));
    const auto count = static_cast<double>(chosen.size() + 1);
    if (count > limits_.batch_clips || count * longest > limits_.batch_seconds) break;
    if (!limits_.fixed_window && longest > kMaxLengthRatio * shortest) break;
    chosen.push_back(index);
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::vector<QueuedClip> BatchQueue::take_batch() {
  if (empty()) return {};
  const std::vector<size_t> chosen = choose_batch();
  std::vector<QueuedClip> batch;
  batch.reserve(chosen.size());
  for (const size_t index : chosen) batch.push_back(std::move(clips_[index]));
  for (const size_t index : std::views::reverse(chosen)) clips_.erase(clips_.begin() + static_cast<ptrdiff_t>(index));
  return batch;
}

}  // namespace voxport
