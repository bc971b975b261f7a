#pragma once

#include "models/wav2vec2/config.h"
#include "nn/layers.h"

namespace voxport::wav2vec2 {

struct Logits {
  Value values;   // [batch, frames, vocabulary]
  Value lengths;  // i64 [batch]
};

// audio [batch, samples], with lengths [batch]. Every statistic leaves padding out, so unlike in transformers a row
// gives the same in a batch as alone, whichever the norm.
Logits logits(const Value& audio, const Value& lengths, const Weights& weights, const Settings& c);

}  // namespace voxport::wav2vec2
