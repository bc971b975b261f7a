#include "pipeline/clustering/vectors.h"

#include <array>
#include <cmath>
#include <numeric>

namespace voxport {
namespace {

constexpr float kLeastSquare = 1e-30F;

}  // namespace

float dot(std::span<const float> left, std::span<const float> right) {
  // Sums side by side, which compilers turn into SIMD.
  std::array<float, 16> sums{};
  size_t start = 0;
  for (; start + sums.size() <= left.size(); start += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += left[start + lane] * right[start + lane];
  }
  for (; start < left.size(); ++start) sums[0] += left[start] * right[start];
  return std::reduce(sums.begin(), sums.end());
}

Embedding normalized(Embedding vector, float length) {
  const float factor = length / std::sqrt(dot(vector, vector) + kLeastSquare);
  for (float& each : vector) each *= factor;
  return vector;
}

float cosine(std::span<const float> left, std::span<const float> right) {
  return dot(left, right) / std::sqrt((dot(left, left) * dot(right, right)) + kLeastSquare);
}

void add_scaled(Embedding& sum, std::span<const float> vector, float factor) {
  sum.resize(vector.size());
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += vector[i] * factor;
}

}  // namespace voxport
