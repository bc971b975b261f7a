// Choosing from a vector of scores, such as logits. Minus infinity rules a choice out.
#pragma once

#include <cstdint>
#include <random>
#include <span>

namespace voxport {

// The lowest index on a tie.
int64_t best_index(std::span<const float> scores);
float log_sum_exp(std::span<const float> scores);
// That entry of softmax(scores).
float probability_of(int64_t index, std::span<const float> scores);
// Samples from softmax(scores / temperature), the same on every platform; at temperature 0 it takes the best.
int64_t sample_index(std::span<const float> scores, float temperature, std::mt19937& random);

}  // namespace voxport
