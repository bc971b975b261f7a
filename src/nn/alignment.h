// From tokens to frames, for models that predict how many frames each token lasts.
#pragma once

#include "graph/ops.h"

namespace voxport {

// durations [batch, tokens], whole numbers, to [batch, frames, tokens]: 1 where a frame belongs to a token, else 0.
// "frames" is the length of the longest row. Only ONNX can hold this; elsewhere the loop passes each frame's token.
Value alignment_path(const Value& durations);

}  // namespace voxport
