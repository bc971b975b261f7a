// Dynamic time warping.
#pragma once

#include "base/tensor.h"

namespace voxport {

// The path through `scores` [tokens, frames] from corner to corner that never goes back and has the highest sum.
// Returns the frame at which it enters each token.
std::vector<int64_t> warp_times(const Tensor& scores);

}  // namespace voxport
