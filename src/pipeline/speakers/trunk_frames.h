// The embedder's frames of a stream. Each is computed once, however many windows it lies in.
#pragma once

#include "models/tasks/speaker_embedder.h"

namespace voxport {

// Some of a stream's samples, from the one at `first` on.
struct SampleRun {
  std::span<const float> samples;
  int64_t first = 0;

  // As much of that stretch as there is.
  std::span<const float> between(int64_t start, int64_t end) const;
};

class TrunkFrames {
 public:
  explicit TrunkFrames(const SpeakerEmbedder& embedder) : embedder_(&embedder), sizes_(embedder.sizes()) {}

  // The samples that `take` needs before its frames and after them, if the stream has that many.
  int64_t samples_before() const;
  int64_t samples_after() const;
  // [count or fewer, width], valid until the next call; no tensor past the stream's end. `first` never goes back.
  Tensor take(int64_t first, int64_t count, const SampleRun& audio);

 private:
  // False at the stream's end.
  bool compute_more(const SampleRun& audio);
  int64_t end() const { return first_ + (std::ssize(frames_) / width_); }

  const SpeakerEmbedder* embedder_;
  EmbedderSizes sizes_;
  std::vector<float> frames_;
  int64_t first_ = 0;
  int64_t width_ = 1;
};

}  // namespace voxport
