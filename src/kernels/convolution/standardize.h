// A convolution whose channels are then given zero mean and unit variance over time, an instance norm:
// y = gelu((x - mean(x)) * gain / sqrt(mean((x - mean(x))^2) + epsilon) + bias), where mean(x) = sum(x * mask) / count.
// The convolution's result x is made again for each of the three passes, which costs less than keeping it.
#pragma once

#include "kernels/convolution/depthwise.h"

namespace voxport::kernels {

struct Standardize {
  Depthwise source;               // Over time alone, and without its y.
  const float* mask = nullptr;    // [batch, frames]
  const float* counts = nullptr;  // [batch]
  const float* gain = nullptr;    // [channels]
  const float* bias = nullptr;    // [channels]
  float epsilon = 0;
  float* y = nullptr;  // [batch, frames, channels]
};

void run(const Standardize& standardize, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
