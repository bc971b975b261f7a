// What a run of the decoder gives for one row.
#pragma once

#include "base/tensor.h"

namespace voxport::whisper {

struct Step {
  Tensor logits;   // [vocabulary]
  Tensor queries;  // [alignment heads, head size], or none.
};

}  // namespace voxport::whisper
