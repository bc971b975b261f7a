// Max pooling over time with its neighbours, in floats:
// y = leaky_relu(instance_norm(max_pool(abs(filter(instance_norm(x)))))).
#pragma once

#include "kernels/common.h"

namespace voxport::kernels {

// What is null is left out.
struct MaxPool {
  struct Norm {
    const float* gain = nullptr;
    const float* bias = nullptr;  // With the gain.
    float epsilon = 0;
  };

  int64_t batch = 0;
  int64_t channels = 0;
  int64_t size = 1;
  const float* x = nullptr;  // [batch, input frames, channels], or with filters [batch, input frames, 1].
  // Their results, of which the magnitudes are pooled, are never stored.
  const float* filters = nullptr;  // [taps, channels]
  Window window;                   // With no padding and no dilation.
  Norm x_norm;                     // Only with filters: [1].
  Norm norm;                       // [channels]
  float slope = 1;                 // Only after a norm.
  float* y = nullptr;              // [batch, frames(), channels]

  int64_t frames() const { return window.output_frames / size; }
};

void run(const MaxPool& pool, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
