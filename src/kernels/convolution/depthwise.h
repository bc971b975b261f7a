// A convolution over time, and perhaps over frequency, that filters each channel on its own, with the channels last:
// y = relu(filter(x * x_mask) + bias) * y_mask.
#pragma once

#include "kernels/common.h"

namespace voxport::kernels {

// What is null is left out.
struct Depthwise {
  int64_t batch = 0;
  int64_t channels = 0;
  Window window;
  // [batch, input frames, input bands, x_stride], of which the first `channels` are read. With a stride of 1, every
  // channel filters that one number.
  const float* x = nullptr;
  int64_t x_stride = 0;
  const float* x_mask = nullptr;   // [batch, input frames]
  const float* weights = nullptr;  // [taps, taps across, channels]
  const float* bias = nullptr;     // [channels]
  const float* y_mask = nullptr;   // [batch, output frames]
  float* y = nullptr;              // [batch, output frames, output bands, channels]
  Window across;                   // Over the bands; by default there is one.
  bool relu = false;

  // What makes only `count` output frames of one row, from `first` on.
  Depthwise part(int64_t row, int64_t first, int64_t count) const;
};

void run(const Depthwise& depthwise, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
