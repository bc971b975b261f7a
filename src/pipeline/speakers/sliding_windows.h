// Both networks over one stream of samples. It keeps a minute of audio, and about 2 kB for each second of speech.
#pragma once

#include "base/monitor.h"
#include "pipeline/speakers/stretches.h"
#include "pipeline/speakers/trunk_frames.h"

namespace voxport {

class SlidingWindows {
 public:
  SlidingWindows(const SpeakerSegmenter& segmenter, const SpeakerEmbedder& embedder);

  void add(std::span<const float> samples, const Monitor& monitor);
  // At the end. If it is cancelled, it may be called again.
  std::span<const SegmentedWindow> finish(const Monitor& monitor);

  double seconds() const;
  double step_seconds() const;

 private:
  int64_t end() const { return first_sample_ + std::ssize(samples_); }
  int64_t next_start() const { return std::ssize(windows_) * step_; }
  void segment_windows(int64_t count, const Monitor& monitor);

  const SpeakerSegmenter* segmenter_;
  const SpeakerEmbedder* embedder_;
  TrunkFrames trunk_;
  int64_t step_;  // In samples.
  std::vector<float> samples_;
  int64_t first_sample_ = 0;
  std::vector<SegmentedWindow> windows_;
};

}  // namespace voxport
