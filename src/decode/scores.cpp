#include "decode/scores.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace voxport {
namespace {

constexpr float kNever = -std::numeric_limits<float>::infinity();
// Scores this far below the best add nothing that a float can hold, and most of a vocabulary lies there.
constexpr float kNegligible = 25;

// In independent lanes, which compilers turn into SIMD. NaNs are passed over.
float best_score(std::span<const float> scores) {
  std::array<float, 16> lanes{};
  lanes.fill(kNever);
  for (; scores.size() >= lanes.size(); scores = scores.subspan(lanes.size())) {
    for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = scores[i] > lanes[i] ? scores[i] : lanes[i];
  }
  for (size_t i = 0; i < scores.size(); ++i) lanes[i] = std::max(lanes[i], scores[i]);
  return std::ranges::max(lanes);
}

}  // namespace

int64_t best_index(std::span<const float> scores) {
  const float best = best_score(scores);
  require(std::isfinite(best), "the model's scores are not numbers; its weights or its precision are at fault");
  return std::ranges::find(scores, best) - scores.begin();
}

float log_sum_exp(std::span<const float> scores) {
  const float best = best_score(scores);
  if (best == kNever) return best;
  double total = 0;
  for (const float score : scores) {
    if (score > best - kNegligible) total += std::exp(score - best);
  }
  return best + static_cast<float>(std::log(total));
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
