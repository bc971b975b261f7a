// Sampling a language model's next token, in the order of steps that transformers' `generate` takes.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

namespace voxport {

struct Sampling {
  float temperature = 1;  // 0 takes the best.
  int64_t top_k = 0;      // Only so many of the best take part; 0 is all.
  float top_p = 1;        // And of those, only the best that together reach this probability.
};

// The samples follow from the seed and the scores alone, on every platform.
class Sampler {
 public:
  explicit Sampler(uint64_t seed);

  // Minus infinity rules a token out. Throws if that leaves none.
  int64_t sample(std::span<const float> scores, const Sampling& sampling);

 private:
  std::mt19937 random_;
  // The tokens that take part and their scores, kept so that sampling allocates nothing.
  std::vector<int64_t> tokens_;
  std::vector<float> scores_;
};

// Makes each of the distinct `tokens` less likely: a positive score is divided, and a negative one multiplied.
void penalize_repeats(std::span<float> scores, std::span<const int64_t> tokens, float penalty);

}  // namespace voxport
