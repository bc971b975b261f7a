#include "decode/beam.h"

#include <cmath>

#include "decode/scores.h"

namespace voxport {

double log_add(double a, double b) {
  if (a < b) std::swap(a, b);
  return std::isinf(b) ? a : a + std::log1p(std::exp(b - a));
}

std::vector<int64_t> Beam::candidates(std::span<const float> scores) const {
  // The next piece of a name that the model has never seen can be far down its list.
  constexpr int kHotwordCandidates = 128;
  const float lowest = scores[best_index(scores)] - margin;
  std::vector<int64_t> tokens;
  for (int64_t token = 0; token < std::ssize(scores); ++token) {
    if (scores[token] > lowest) tokens.push_back(token);
  }
  const int64_t count =
      std::min<int64_t>(hotwords.empty() ? size : std::max(size, kHotwordCandidates), std::ssize(tokens));
  std::ranges::partial_sort(tokens, tokens.begin() + count, {},
                            [&](int64_t token) { return std::pair(-scores[token], token); });
  tokens.resize(count);
  return tokens;
}

}  // namespace voxport
