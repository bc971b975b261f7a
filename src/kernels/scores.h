// Passes over the scores of a whole vocabulary, which a decoder makes for every token.
#pragma once

#include <span>

namespace voxport::kernels {

// NaNs are passed over. Minus infinity if nothing is left.
float largest(std::span<const float> scores);
// The sum of exp(score - peak), for a finite `peak` that no score exceeds.
float sum_of_exponentials(std::span<const float> scores, float peak);

}  // namespace voxport::kernels
