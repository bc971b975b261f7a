// An instance norm as a factor and an offset for each channel, which a convolution applies as it reads its input.
#pragma once

#include "kernels/common.h"

namespace voxport::kernels {

// A gain or a bias that is null is left out. The result does not depend on the number of threads.
struct NormFactors {
  int64_t batch = 0;
  int64_t frames = 0;
  int64_t channels = 0;
  const float* x = nullptr;  // [batch, frames, channels]
  const float* gain = nullptr;
  const float* bias = nullptr;
  float epsilon = 0;
  float* y = nullptr;  // [batch, 2, channels]: the factors, and then the offsets.
};

void run(const NormFactors& norm, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
