#include "decode/sampling.h"

#include <algorithm>
#include <cmath>

#include "decode/scores.h"

namespace voxport {
namespace {

std::mt19937 seeded(uint64_t seed) {
  std::seed_seq halves{seed & UINT32_MAX, seed >> 32U};
  return std::mt19937(halves);
}

// How many of the scores, which are in falling order, it takes to reach `top_p`.
size_t nucleus_size(std::span<const float> scores, const Sampling& sampling) {
  const auto weight = [&](float score) { return std::exp((score - scores[0]) / sampling.temperature); };
  double missing = 0;
  for (const float score : scores) missing += sampling.top_p * weight(score);
  size_t count = 0;
  while (count < scores.size() && missing > 0) missing -= weight(scores[count++]);
  return std::max<size_t>(count, 1);
}

}  // namespace

Sampler::Sampler(uint64_t seed) : random_(seeded(seed)) {}

int64_t Sampler::sample(std::span<const float> scores, const Sampling& sampling) {
  const int64_t best = best_index(scores);
  if (sampling.temperature <= 0) return best;
  tokens_.clear();
  for (int64_t token = 0; token < std::ssize(scores); ++token) {
    if (std::isfinite(scores[token])) tokens_.push_back(token);
  }
  const int64_t kept = std::min<int64_t>(sampling.top_k > 0 ? sampling.top_k : INT64_MAX, std::ssize(tokens_));
  std::ranges::partial_sort(tokens_, tokens_.begin() + kept, [&](int64_t left, int64_t right) {
    return scores[left] > scores[right] || (scores[left] == scores[right] && left < right);
  });
  scores_.resize(kept);
  for (int64_t i = 0; i < kept; ++i) scores_[i] = scores[tokens_[i]];
  if (sampling.top_p < 1) scores_.resize(nucleus_size(scores_, sampling));
  return tokens_[sample_index(scores_, sampling.temperature, random_)];
}

void penalize_repeats(std::span<float> scores, std::span<const int64_t> tokens, float penalty) {
  for (const int64_t token : tokens) {
    float& score = scores[token];
    score = score > 0 ? score / penalty : score * penalty;
  }
}

}  // namespace voxport
