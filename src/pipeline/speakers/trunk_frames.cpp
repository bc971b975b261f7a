#include "pipeline/speakers/trunk_frames.h"

#include <algorithm>

namespace voxport {
namespace {

// In frames. A run of the trunk has context on both sides, whose results are dropped.
constexpr int64_t kFramesAtOnce = 240;
constexpr int64_t kContextFrames = 8;
// A feature loses the mean of the 10 s around it, as it would lose a window's.
constexpr int64_t kMeanFrames = 62;

}  // namespace

std::span<const float> SampleRun::between(int64_t start, int64_t end) const {
  const auto place = [&](int64_t sample) { return std::clamp<int64_t>(sample - first, 0, std::ssize(samples)); };
  return samples.subspan(place(start), place(end) - place(start));
}

int64_t TrunkFrames::samples_before() const { return (kContextFrames + kMeanFrames) * sizes_.frame_step(); }

int64_t TrunkFrames::samples_after() const {
  return (kFramesAtOnce * sizes_.frame_step()) + samples_before() + sizes_.feature_samples;
}

bool TrunkFrames::compute_more(const SampleRun& audio) {
  const int64_t step = sizes_.frame_step();
  if (audio.between(end() * step, (end() * step) + sizes_.feature_samples).size() <
      static_cast<size_t>(sizes_.feature_samples))
    return false;
  const int64_t run_start = std::max<int64_t>(end() - kContextFrames, 0);
  const int64_t mean_start = std::max<int64_t>(run_start - kMeanFrames, 0);
  const Tensor features =
      without_mean(embedder_->features(audio.between(mean_start * step, (end() * step) + samples_after())),
                   kMeanFrames * sizes_.features_per_frame);

  const int64_t context = end() - run_start;
  const int64_t skipped = (run_start - mean_start) * sizes_.features_per_frame;
  const int64_t wanted = (context + kFramesAtOnce + kContextFrames) * sizes_.features_per_frame;
  const Tensor frames = embedder_->frames(features.rows(skipped, std::min(wanted, features.size(0) - skipped)));
  const Tensor fresh = frames.rows(context, std::min(kFramesAtOnce, frames.size(0) - context));
  width_ = fresh.size(1);
  frames_.insert(frames_.end(), fresh.values<float>().begin(), fresh.values<float>().end());
  return true;
}

Tensor TrunkFrames::take(int64_t first, int64_t count, const SampleRun& audio) {
  if (first + count > end()) {
    frames_.erase(frames_.begin(), frames_.begin() + ((std::min(first, end()) - first_) * width_));
    first_ = first;
    while (first + count > end() && compute_more(audio)) continue;
  }
  if (end() <= first) return {};
  // The tensor does not own them.
  return Tensor::adopt(DType::f32, {std::min(count, end() - first), width_}, &frames_[(first - first_) * width_],
                       nullptr);
}

}  // namespace voxport
