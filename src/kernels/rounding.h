// Passes over the rows of a model's weights, for rounding them and for measuring what that did.
#pragma once

#include "base/tensor.h"

namespace voxport::kernels {

// As `to(DType::f32)`, which is several times slower for f16.
Tensor widened(const Tensor& tensor);

// NaN if one of them is.
float largest_magnitude(std::span<const float> values);

// Each product to the nearest even integer, which must fit.
void round_to_int8(std::span<const float> values, float factor, int8_t* steps);

struct RowError {
  // Magnitudes, of the wanted values and of the differences; and the sums of their squares.
  float largest_value;
  float largest_error;
  float signal;
  float noise;
};
RowError row_error(std::span<const float> found, std::span<const float> wanted);

}  // namespace voxport::kernels
