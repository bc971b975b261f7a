#include "decode/scores.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "kernels/scores.h"

namespace voxport {
namespace {

// Scores this far below the best add nothing that a float can hold, and most of a vocabulary lies there.
constexpr float kNegligible = 25;

}  // namespace

int64_t best_index(std::span<const float> scores) {
  const float best = kernels::largest(scores);
  require(std::isfinite(best), "the model's scores are not numbers; its weights or its precision are at fault");
  return std::ranges::find(scores, best) - scores.begin();
}

float log_sum_exp(std::span<const float> scores) {
  const float best = kernels::largest(scores);
  if (best == -std::numeric_limits<float>::infinity()) return best;
  return best + std::log(kernels::sum_of_exponentials(scores, best));
}

float probability_of(int64_t index, std::span<const float> scores) {
  return std::exp(scores[index] - log_sum_exp(scores));
}

int64_t sample_index(std::span<const float> scores, float temperature, std::mt19937& random) {
  const int64_t best = best_index(scores);
  if (temperature <= 0) return best;
  const auto weight = [&](float score) {
    const float exponent = (score - scores[best]) / temperature;
    return exponent > -kNegligible ? std::exp(exponent) : 0.0F;
  };
  double total = 0;
  for (const float score : scores) total += weight(score);
  double left = total * std::ldexp(static_cast<double>(random()), -32);
  for (int64_t index = 0; index < std::ssize(scores); ++index) {
    left -= weight(scores[index]);
    if (left < 0) return index;
  }
  return best;
}

}  // namespace voxport
