// Who speaks when in a few seconds of audio, among speakers who are known only within that window.
#pragma once

#include <span>
#include <vector>

#include "base/tensor.h"
#include "models/tasks/task.h"

namespace voxport {

// Sizes count samples at kRecognizerSampleRate.
struct SegmentationWindow {
  int64_t samples = 0;
  int64_t frame_step = 0;
  int64_t frame_samples = 0;  // What one frame sees.
  int speakers = 0;
  // For each class of the scores, a bit for each speaker who speaks.
  std::vector<uint8_t> classes;

  int64_t frames() const { return ((samples - frame_samples) / frame_step) + 1; }
};

class SpeakerSegmenter {
 public:
  SpeakerSegmenter() = default;
  SpeakerSegmenter(const SpeakerSegmenter&) = delete;
  SpeakerSegmenter& operator=(const SpeakerSegmenter&) = delete;
  virtual ~SpeakerSegmenter() = default;

  virtual const SegmentationWindow& window() const = 0;
  // For each window, log probabilities [frames, classes]. Zeros pad a short one. Several threads may call it at once.
  virtual std::vector<Tensor> segment(std::span<const std::span<const float>> windows) const = 0;
};

inline constexpr TaskOf<SpeakerSegmenter> kSegment = {
    {.name = "segment",
     .infinitive = "find speakers' turns",
     .third_person = "finds speakers' turns",
     .advice = "it is the segmentation folder of a `diarization_model`"}};

}  // namespace voxport
