// A linear layer in 8-bit integers with its neighbours: y = activation(norm(x) W^T + bias) * scale + residual.
// Each row of x is quantized on its own, so its result depends neither on the batch nor on the number of threads.
#pragma once

#include "kernels/packed_weights.h"

namespace voxport::kernels {

enum class Activation : uint8_t { none, relu, gelu, silu };

// What is null is left out.
struct Linear {
  int64_t rows = 0;          // Of y.
  const float* x = nullptr;  // [rows, inputs], but see `window`.
  // Makes this a convolution: x is [batch, input_frames, inputs / taps], and a row is the frames under the window.
  Window window;
  // Layer normalisation of each row.
  const float* norm_weight = nullptr;  // [inputs]
  const float* norm_bias = nullptr;    // [inputs]
  float norm_epsilon = 1e-5F;
  PackedWeights weights;
  const float* bias = nullptr;  // [outputs]
  Activation activation = Activation::none;
  float scale = 1;
  const float* residual = nullptr;  // [rows, outputs]
  void* y = nullptr;                // [rows, outputs]
  bool half_output = false;         // y is f16, saturated, instead of f32.
};

void run(const Linear& linear, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
