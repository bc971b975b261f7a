// What Kokoro's weights do not tell. An ONNX file comes without these, so they default to the released model's.
#pragma once

#include "nn/layers.h"

namespace voxport::kokoro {

constexpr int kSampleRate = 24000;
// A style is one half for the decoder, and then one for durations and pitch.
constexpr int64_t kStyleSize = 256;

// Under the makers' names, from either kind of file.
Weights model_weights(const Checkpoint& checkpoint);

struct Settings {
  Settings(const Checkpoint& checkpoint, const Weights& w);

  // The pitch has two points for each frame.
  int64_t samples_per_point() const;

  int64_t tokens;
  int64_t positions;
  int64_t heads;
  int64_t layers;
  std::vector<int64_t> rates;
  std::vector<std::vector<int64_t>> dilations;  // Of each block of a stage.
  int64_t fft_size;
  int64_t hop;
  // The published graph does not divide its inverse transform by the overlap of its windows, and so is 1.5 times as
  // loud.
  bool divides_by_overlap;
  // Of the large layers.
  Tolerance tolerance{.lowest = Precision::fp16};
};

}  // namespace voxport::kokoro
