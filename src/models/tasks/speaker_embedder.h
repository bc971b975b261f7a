// Voices as vectors. The work is in three steps, so that many embeddings can share the costly one in the middle.
#pragma once

#include <span>

#include "base/tensor.h"
#include "models/tasks/task.h"

namespace voxport {

struct EmbedderSizes {
  // In samples at kRecognizerSampleRate.
  int64_t feature_step = 0;
  int64_t feature_samples = 0;
  int64_t features_per_frame = 0;
  int64_t dimension = 0;

  int64_t frame_step() const { return feature_step * features_per_frame; }
};

// Several threads may use one at once.
class SpeakerEmbedder {
 public:
  SpeakerEmbedder() = default;
  SpeakerEmbedder(const SpeakerEmbedder&) = delete;
  SpeakerEmbedder& operator=(const SpeakerEmbedder&) = delete;
  virtual ~SpeakerEmbedder() = default;

  virtual EmbedderSizes sizes() const = 0;
  // [features, bands], from at least `feature_samples` samples.
  virtual Tensor features(std::span<const float> samples) const = 0;
  // [frames, width], from features whose mean has been taken off.
  virtual Tensor frames(const Tensor& features) const = 0;
  // [count, dimension]: a voice for each row of weights [count, frames].
  virtual Tensor embed(const Tensor& frames, const Tensor& weights) const = 0;
};

// From each row of features, takes off the mean of those that are at most `reach` rows away.
Tensor without_mean(const Tensor& features, int64_t reach);

inline constexpr TaskOf<SpeakerEmbedder> kEmbed = {{.name = "embed",
                                                    .infinitive = "tell voices apart",
                                                    .third_person = "tells voices apart",
                                                    .advice = "it is the embedding folder of a `diarization_model`"}};

}  // namespace voxport
