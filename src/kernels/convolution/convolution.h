// A convolution over time in 16-bit integers, channels last, with its neighbours:
// y = (activation(filter(input_activation(past, x)) + bias) + residuals) * scale.
// Each frame is quantized once and on its own, and taps are added in order. So a result depends only on the frames
// under its window: not on the batch, the number of threads, or how a stream was cut.
#pragma once

#include <array>

#include "kernels/convolution/packed_filters.h"
#include "kernels/linear/linear.h"

namespace voxport::kernels {

// What a convolution does to its input first, but not to its padding. What is null is left out.
struct InputActivation {
  const float* norm = nullptr;  // [batch, 2, all channels], from NormFactors.
  // Then Snake, x + sin^2(x * rate) * gain, or else a leaky ReLU, max(x, x * slope).
  const float* snake_rate = nullptr;  // [all channels]
  const float* snake_gain = nullptr;  // [all channels]
  float slope = 1;
};

// What is null is left out.
struct Convolution {
  int64_t batch = 0;
  Window window;  // Its input is the past frames and then x.
  int64_t past_frames = 0;
  const float* past = nullptr;  // [batch, past_frames, groups * channels]
  const float* x = nullptr;     // [batch, input frames - past_frames, groups * channels]
  InputActivation first;
  PackedFilters filters;
  const float* bias = nullptr;  // [groups * outputs]
  Activation activation = Activation::none;
  std::array<const float*, 2> residuals{};  // Like y.
  float scale = 1;
  float* y = nullptr;  // [batch, output frames, groups * outputs]
};

void run(const Convolution& convolution, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
