#include "models/tasks/speaker_embedder.h"

#include <algorithm>

namespace voxport {

Tensor without_mean(const Tensor& features, int64_t reach) {
  const int64_t rows = features.size(0);
  const int64_t bands = features.size(1);
  const std::span<const float> values = features.values<float>();
  std::vector<double> sums(values.size() + bands);  // Of the rows before each.
  for (size_t i = 0; i < values.size(); ++i) sums[i + bands] = sums[i] + values[i];
  Tensor result = Tensor::uninitialized(DType::f32, features.sizes());
  const std::span<float> centred = result.values<float>();
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t first = std::max<int64_t>(row - reach, 0);
    const int64_t end = std::min(row + reach + 1, rows);
    for (int64_t band = 0; band < bands; ++band) {
      const double mean =
          (sums[(end * bands) + band] - sums[(first * bands) + band]) / static_cast<double>(end - first);
      centred[(row * bands) + band] = static_cast<float>(values[(row * bands) + band] - mean);
    }
  }
  return result;
}

}  // namespace voxport
