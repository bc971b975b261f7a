// A convolution over time that filters each channel on its own, with the channels last.
#pragma once

#include "kernels/common.h"

namespace voxport::kernels {

struct Depthwise {
  int64_t batch = 0;
  int64_t channels = 0;
  Window window;
  const float* x = nullptr;        // [batch, input frames, channels]
  const float* weights = nullptr;  // [taps, channels]
  const float* bias = nullptr;     // [channels], or null.
  float* y = nullptr;              // [batch, output frames, channels]
};

void run(const Depthwise& depthwise, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
