// Gives each channel zero mean and unit variance over time, as a group norm with a group for each channel does:
// y = gelu((x - mean(x)) * gain / sqrt(mean((x - mean(x))^2) + epsilon) + bias), where mean(x) = sum(x * mask) / count.
#pragma once

#include "kernels/common.h"

namespace voxport::kernels {

struct Standardize {
  int64_t batch = 0;
  int64_t frames = 0;
  int64_t channels = 0;
  const float* x = nullptr;       // [batch, frames, channels]
  const float* mask = nullptr;    // [batch, frames]
  const float* counts = nullptr;  // [batch]
  const float* gain = nullptr;    // [channels]
  const float* bias = nullptr;    // [channels]
  float epsilon = 0;
  float* y = nullptr;  // Like x.
};

void run(const Standardize& standardize, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
