// A convolution over two axes in 8-bit integers, channels last: y = relu(filter(x) + bias + residual).
// No input may be negative. Those under a block of 32 output columns share a scale and get 7 bits, so that on every CPU
// two products fit 16. A result therefore depends neither on the batch nor on the number of threads.
#pragma once

#include <span>

#include "kernels/common.h"

namespace voxport::kernels {

// A view of bytes() bytes, aligned to 4 and faster if aligned to 64: a scale for each output, and then the weights,
// i8 [panels, rows, steps, 16, 4]. A row is the taps and channels that lie side by side in the input.
struct Filters2d {
  static constexpr int64_t kPanel = 16;
  static constexpr int64_t kStepInputs = 4;
  static constexpr int64_t kStepBytes = kPanel * kStepInputs;
  // AMX takes two panels and 16 steps at once.
  static constexpr int64_t kBlockOutputs = 2 * kPanel;
  static constexpr int64_t kStepMultiple = 16;
  // So that a sum fits 32 bits.
  static constexpr int64_t kMostInputs = 1 << 17;

  const char* data = nullptr;
  int64_t outputs = 0;
  int64_t channels = 0;
  int64_t rows = 1;
  int64_t columns = 1;

  int64_t padded_outputs() const { return parts(outputs, kBlockOutputs) * kBlockOutputs; }
  int64_t steps() const { return parts(columns * channels, kStepInputs); }
  int64_t row_bytes() const { return parts(steps(), kStepMultiple) * kStepMultiple * kStepBytes; }
  int64_t offset(int64_t panel, int64_t row) const {
    return (4 * padded_outputs()) + (((panel * rows) + row) * row_bytes());
  }
  int64_t bytes() const { return offset(padded_outputs() / kPanel, 0); }
};

// weights: [outputs, channels, rows, columns], with the sizes of `shape`. Throws if one is not finite.
void pack_filters(std::span<const float> weights, const Filters2d& shape, std::span<char> packed);

// What is null is left out.
struct Convolution2d {
  int64_t batch = 0;
  Window down;  // Neither has a dilation.
  Window across;
  const float* x = nullptr;  // [batch, rows, columns, channels]
  Filters2d filters;
  const float* bias = nullptr;      // [outputs]
  const float* residual = nullptr;  // Like y.
  bool relu = false;
  float* y = nullptr;  // [batch, output rows, output columns, outputs]
};

void run(const Convolution2d& convolution, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
