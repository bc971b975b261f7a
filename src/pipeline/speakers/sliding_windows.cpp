#include "pipeline/speakers/sliding_windows.h"

#include <algorithm>
#include <utility>

#include "models/tasks/recognizer.h"

namespace voxport {
namespace {

// Each moment lies in about this many windows. pyannote's ten do no better once changes of voice are looked for.
constexpr int64_t kWindowsOverMoment = 5;
constexpr int64_t kWindowsAtOnce = 16;

// Whole frames of the embedder, so that windows can share them.
int64_t step_between(const SegmentationWindow& window, const EmbedderSizes& sizes) {
  return std::max<int64_t>((window.samples - 1) / kWindowsOverMoment / sizes.frame_step(), 1) * sizes.frame_step();
}

std::vector<uint8_t> likeliest_speakers(const Tensor& scores, const SegmentationWindow& window) {
  std::vector<uint8_t> speaking;
  const std::span<const float> all = scores.values<float>();
  for (size_t first = 0; first < all.size(); first += window.classes.size()) {
    const std::span<const float> frame = all.subspan(first, window.classes.size());
    speaking.push_back(window.classes[std::ranges::max_element(frame) - frame.begin()]);
  }
  return speaking;
}

}  // namespace

SlidingWindows::SlidingWindows(const SpeakerSegmenter& segmenter, const SpeakerEmbedder& embedder)
    : segmenter_(&segmenter),
      embedder_(&embedder),
      trunk_(embedder),
      step_(step_between(segmenter.window(), embedder.sizes())) {}

double SlidingWindows::seconds() const { return static_cast<double>(end()) / kRecognizerSampleRate; }
double SlidingWindows::step_seconds() const { return static_cast<double>(step_) / kRecognizerSampleRate; }

void SlidingWindows::add(std::span<const float> samples, const Monitor& monitor) {
  // Neither network minds the level, unless its square overflows.
  constexpr float kLoudest = 1e6;
  for (const float sample : samples) samples_.push_back(std::clamp(sample, -kLoudest, kLoudest));
  const int64_t needed = ((kWindowsAtOnce - 1) * step_) + segmenter_->window().samples + trunk_.samples_after();
  while (end() >= next_start() + needed) segment_windows(kWindowsAtOnce, monitor);
}

std::span<const SegmentedWindow> SlidingWindows::finish(const Monitor& monitor) {
  const int64_t beyond_first = std::max<int64_t>(end() - segmenter_->window().samples, 0);
  const int64_t count = end() == 0 ? 0 : 1 + ((beyond_first + step_ - 1) / step_);
  while (std::ssize(windows_) < count) segment_windows(std::min(kWindowsAtOnce, count - std::ssize(windows_)), monitor);
  return windows_;
}

void SlidingWindows::segment_windows(int64_t count, const Monitor& monitor) {
  const SegmentationWindow& window = segmenter_->window();
  const int64_t frame_step = embedder_->sizes().frame_step();
  const SampleRun audio{samples_, first_sample_};
  std::vector<std::span<const float>> batch;
  for (int64_t start = next_start(); std::ssize(batch) < count; start += step_)
    batch.push_back(audio.between(start, start + window.samples));
  monitor.throw_if_cancelled();
  for (const Tensor& scores : segmenter_->segment(batch)) {
    monitor.throw_if_cancelled();
    SegmentedWindow segmented{(next_start() + (window.frame_step / 2)) / window.frame_step,
                              likeliest_speakers(scores, window)};
    if (std::ranges::max(segmented.speaking) != 0) {
      if (const Tensor frames = trunk_.take(next_start() / frame_step, window.samples / frame_step, audio))
        segmented.stretches = find_stretches(segmented.speaking, window, frames, *embedder_);
    }
    windows_.push_back(std::move(segmented));
  }
  const int64_t kept = std::clamp(next_start() - trunk_.samples_before(), first_sample_, end());
  samples_.erase(samples_.begin(), samples_.begin() + (kept - std::exchange(first_sample_, kept)));
}

}  // namespace voxport
