// The HiFi-GAN generator, which turns a spectrogram into samples. Its tensors are named as in the original, or as
// in transformers.
#pragma once

#include "nn/layers.h"

namespace voxport {

struct HifiGanConfig {
  // Multiplies the frames by `rate` and halves the channels.
  struct Stage {
    int64_t rate;
    int64_t kernel;
  };
  // Every stage ends with the mean of one of each.
  struct Block {
    int64_t kernel;
    std::vector<int64_t> dilations;
  };

  int64_t channels;
  std::vector<Stage> stages;
  std::vector<Block> blocks;
  double slope;
  bool is_light = false;  // As in the paper's V3, a block has one convolution for each dilation, not two.
  // Eight bits leave noise only 28 dB below the speech, even if just the residual branches' inputs are rounded.
  Tolerance tolerance{.lowest = Precision::fp16};

  // Samples for each frame.
  int64_t hop() const;
  // How many frames on either side can change a frame's samples.
  int64_t context_frames() const;
};

// spectrogram [batch, frames, bins] to samples [batch, frames * hop]; a few more if a kernel minus its rate is odd.
// A `speaker` [batch, 1, channels] is added to the first layer's result.
Value hifigan(const Value& spectrogram, const Weights& w, const HifiGanConfig& c, const Value& speaker = {});

}  // namespace voxport
