// Connectionist temporal classification. `scores` are logits or log-probabilities [frames, vocabulary].
#pragma once

#include "base/tensor.h"
#include "decode/emission.h"

namespace voxport {

struct Beam;

// The best token of each frame, without repeats and blanks.
std::vector<Emission> greedy_ctc(const Tensor& scores, int64_t blank);

// The tokens that are likeliest over all their alignments (prefix beam search), at the frames of the best one. A greedy
// beam gives what greedy_ctc does.
std::vector<Emission> search_ctc(const Tensor& scores, int64_t blank, const Beam& beam);

}  // namespace voxport
