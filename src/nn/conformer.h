// The Conformer encoder (Gulati et al., 2020), with its tensors named as NeMo and GigaAM name them.
#pragma once

#include "nn/subsampling.h"

namespace voxport {

// How far a frame attends, with relative positions.
struct AttentionContext {
  std::optional<int64_t> left;  // In frames; none for no limit.
  std::optional<int64_t> right;
  // Longformer's: the first frame attends to all, and all attend to it.
  bool global_token = false;
};

struct ConformerConfig {
  SubsamplingConfig subsampling;
  int64_t layers = 0;
  int64_t width = 0;
  int64_t heads = 0;
  int64_t hidden = 0;  // Of the feed-forward modules.
  int64_t kernel = 0;  // Of the depthwise convolution; odd.
  // The base of GigaAM's rotary positions, or 0 for the relative ones of Transformer-XL.
  int64_t rotary_base = 0;
  bool scale_input = false;      // By the square root of the width, after subsampling.
  bool bias = true;              // In the blocks' linear layers and convolutions.
  bool conv_layer_norm = false;  // In place of batch norm.
  AttentionContext context;
};

// From [batch, frames, mels] to [batch, ceil(frames / factor), width]. Padding never reaches a row's real frames, and
// what comes out past them is finite but means nothing.
Frames conformer_encoder(const Frames& features, const Weights& w, const ConformerConfig& c);

}  // namespace voxport
