// What transformers' files say about a wav2vec2 model.
#pragma once

#include "checkpoint/checkpoint.h"
#include "text/tokenizers/vocabulary.h"

namespace voxport::wav2vec2 {

struct ConvLayer {
  int64_t channels;
  int64_t kernel;
  int64_t stride;
};

struct Settings {
  explicit Settings(const Checkpoint& checkpoint);

  // Samples from one frame to the next, and in one frame.
  int64_t hop() const;
  int64_t receptive_field() const;

  // Also the scope of its tensors.
  std::string model_type;
  bool normalize_audio;
  std::vector<ConvLayer> convolutions;
  bool conv_bias;
  // A layer norm after every convolution, in place of a norm over time after the first.
  bool conv_layer_norm;
  bool projection_norm;

  int64_t width;
  int64_t heads;
  int64_t hidden;
  int64_t layers;
  bool norm_first;
  float epsilon;
  int64_t position_kernel;
  int64_t position_groups;
  int64_t adapter_width;  // Of the layer that MMS adds to each block; 0 for none.

  // As the checkpoint spells it. Empty unless that has a vocabulary for each language.
  std::string language;
  int64_t blank;
  Vocabulary vocabulary{std::vector<std::string>()};
};

}  // namespace voxport::wav2vec2
