// wav2vec 2.0 from samples to CTC logits: convolutions, then a Transformer.
#pragma once

#include "models/wav2vec2/config.h"
#include "nn/layers.h"

namespace voxport::wav2vec2 {

// audio [batch, samples], with lengths [batch], to [batch, frames, vocabulary]. Every statistic leaves padding out, so
// unlike in transformers a row gives the same in a batch as alone, whichever the norm.
Frames logits(const Value& audio, const Value& lengths, const Weights& weights, const Settings& c);

}  // namespace voxport::wav2vec2
