// The strided convolutions that shorten a spectrogram before a Conformer. Each stage halves the frames, rounding up,
// and sees zeros past a row's length, as it would with that row alone.
#pragma once

#include "nn/layers.h"

namespace voxport {

struct SubsamplingConfig {
  enum class Kind : uint8_t {
    conv1d,     // Over time, with the mels as channels.
    conv2d,     // Over time and mels, then a linear layer.
    separable,  // The same, but each stage after the first is a depthwise and a pointwise convolution.
  };

  Kind kind = Kind::conv2d;
  int64_t stages = 2;
  int64_t kernel = 3;  // Odd.
  int64_t channels = 0;

  int64_t factor() const { return int64_t{1} << stages; }
};

// From [batch, frames, mels] to [batch, ceil(frames / factor), width].
Frames subsample(const Frames& features, const Weights& w, const SubsamplingConfig& c, int64_t width);

}  // namespace voxport
