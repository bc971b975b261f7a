// A convolution over time that filters each channel on its own, with the channels last:
// y = (filter(x * x_mask) + bias) * y_mask.
#pragma once

#include "kernels/common.h"

namespace voxport::kernels {

// What is null is left out.
struct Depthwise {
  int64_t batch = 0;
  int64_t channels = 0;
  Window window;
  const float* x = nullptr;  // [batch, input frames, x_stride], of which the first `channels` are read.
  int64_t x_stride = 0;
  const float* x_mask = nullptr;   // [batch, input frames]
  const float* weights = nullptr;  // [taps, channels]
  const float* bias = nullptr;     // [channels]
  const float* y_mask = nullptr;   // [batch, output frames]
  float* y = nullptr;              // [batch, output frames, channels]
};

void run(const Depthwise& depthwise, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
