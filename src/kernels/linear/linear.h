// A linear layer in 8-bit integers with its neighbours: y = activation(norm(x) W^T + bias) * scale + residual.
// Each row of x is quantized on its own, so its result depends neither on the batch nor on the number of threads.
#pragma once

#include "kernels/linear/packed_weights.h"
#include "kernels/norm.h"

namespace voxport::kernels {

enum class Activation : uint8_t { none, relu, gelu, silu, sigmoid };

// In a gated layer the activation applies to one half of the outputs, which then multiplies the other half.
enum class Gate : uint8_t { none, first_half, second_half };

// What is null is left out.
struct Linear {
  int64_t rows = 0;         // Of y.
  const void* x = nullptr;  // [rows, inputs], but see `window`.
  bool half_input = false;  // x is f16 instead of f32.
  // Makes this a convolution: x is [batch, input_frames, inputs / taps], and a row is the frames under the window.
  Window window;
  Norm norm;                // Of each row: [inputs].
  bool silu_first = false;  // Between the norm and the product.
  PackedWeights weights;
  const float* bias = nullptr;  // [outputs]
  Activation activation = Activation::none;
  Gate gate = Gate::none;  // Each half must be whole panels, and the weights not rotated.
  float scale = 1;
  const float* residual = nullptr;  // [rows, width()]
  void* y = nullptr;                // [rows, width()]
  bool half_output = false;         // y is f16, saturated, instead of f32.

  int64_t width() const { return gate == Gate::none ? weights.outputs : weights.outputs / 2; }
};

void run(const Linear& linear, const ParallelFor& parallel_for);

// Whether this CPU multiplies rotated weights faster than the others. Every CPU can run both.
bool gains_from_rotation();
// What `run` does if the weights are rotated.
void multiply_rotated(const Linear& linear, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
