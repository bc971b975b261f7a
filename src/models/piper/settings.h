// The sizes of a VITS network. Nearly all follow from its weights, as an ONNX file comes without them.
#pragma once

#include "nn/hifigan.h"

namespace voxport::piper {

// The root scope of the generator, from either kind of file.
Weights generator_weights(const Checkpoint& checkpoint);

struct Settings {
  Settings(const Checkpoint& checkpoint, const Weights& w);

  int64_t symbols;
  int64_t width;
  int64_t layers;
  int64_t latent;    // The channels between the text encoder, the flow and the vocoder.
  int64_t speakers;  // 0 if it has no table of them.
  HifiGanConfig vocoder;
  // Of the large layers outside the duration predictor.
  Tolerance tolerance{.lowest = Precision::fp16};
};

}  // namespace voxport::piper
