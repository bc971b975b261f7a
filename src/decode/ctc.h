// Connectionist temporal classification.
#pragma once

#include "base/tensor.h"
#include "decode/emission.h"

namespace voxport {

// The best token of each frame of `scores` [frames, vocabulary], without repeats and blanks.
std::vector<Emission> greedy_ctc(const Tensor& scores, int64_t blank);

}  // namespace voxport
