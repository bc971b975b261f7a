// The layers that every network has, with their tensors named as in PyTorch. Values are [batch, frames, channels].
#pragma once

#include <array>

#include "graph/compound.h"
#include "nn/weights.h"

namespace voxport {

struct LinearOptions {
  bool bias = true;
  Tolerance tolerance;
};
Value linear(const Value& x, const Weights& w, int64_t outputs, const LinearOptions& options = {});

struct ConvOptions {
  op::Window window;
  int64_t groups = 1;
  bool bias = true;
  Tolerance tolerance;
};
Value conv1d(const Value& x, const Weights& w, int64_t outputs, int64_t kernel, const ConvOptions& options = {});

// These take their sizes from their weights, for models that state them nowhere else. The bias may be absent.
Value linear_from_weights(const Value& x, const Weights& w, Tolerance tolerance);
// It keeps the number of frames.
Value conv_from_weights(const Value& x, const Weights& w, Tolerance tolerance, int64_t dilation = 1);
// The same as two layers, one for the first half of its outputs and one for the second.
std::array<Value, 2> conv_halves_from_weights(const Value& x, const Weights& w, Tolerance tolerance);
// Rows `first` and on of a constant, as a constant.
Value rows_of(const Value& weight, int64_t first, int64_t count);

// With its gain and bias called "weight" and "bias", or "gamma" and "beta".
Value layer_norm(const Value& x, const Weights& w, float epsilon = 1e-5F);
Value rms_norm(const Value& x, const Weights& w, float epsilon);

// A padded batch.
struct Frames {
  Value values;   // [batch, frames, channels]
  Value lengths;  // i64 [batch]
};

// Which frames of each row of a padded batch are real.
struct Mask {
  // `row_lengths` are integers [batch].
  Mask(const Value& row_lengths, const Dim& frames);

  // The mask of what a convolution makes of these frames.
  Mask after(const op::Window& window, int64_t kernel) const;
  // Of x [batch, frames, channels]: the padding zeroed, and the mean [batch, 1, channels] of the rest.
  Value apply(const Value& x) const { return mask_frames(x, real); }
  Value mean(const Value& x) const;
  // f32 [batch, 1, 1].
  Value counts() const;

  Value lengths;  // i64 [batch]
  Value real;     // f32 [batch, frames, 1]: 1 or 0.
};

}  // namespace voxport
