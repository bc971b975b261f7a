// The first two stages of a 2-D subsampler together. The first one's result, megabytes for a second of audio, is made a
// piece at a time and never leaves the cache.
#pragma once

#include "kernels/convolution/depthwise.h"
#include "kernels/linear/linear.h"

namespace voxport::kernels {

// The first's y and the second's x are not used.
void run(const Depthwise& first, const Depthwise& second, const ParallelFor& parallel_for);

// A linear layer whose input rows are each several rows of relu(table first_weights + first_bias), side by side.
struct GatheredLinear {
  const float* table = nullptr;  // [any, width]
  int64_t width = 0;
  int64_t channels = 0;
  const float* first_weights = nullptr;  // [width, channels]
  const float* first_bias = nullptr;     // [channels], or null.
  const int64_t* indices = nullptr;      // [rows, taps]. They count from 1, and 0 is a row of zeros.
  int64_t taps = 0;
  Linear linear;  // Without its x.
};

void run(const GatheredLinear& gathered, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
