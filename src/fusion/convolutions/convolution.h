// The parts of the Convolution operator that other operators build on.
#pragma once

#include <array>
#include <optional>

#include "fusion/common/fuser.h"
#include "kernels/convolution/convolution.h"

namespace voxport::fusion {

// A convolution or a linear layer that is to run in 16-bit integers, and what it absorbs before it.
struct Int16Layer {
  // None if `value` is no such layer.
  static std::optional<Int16Layer> of(const Value& value, const Fuser& fuser);

  // The sizes of its packed filters.
  kernels::PackedFilters sizes() const;

  Value x;       // [..., channels]
  Value weight;  // A constant of floats [outputs, channels / groups, taps...].
  Value bias;
  Shape shape;  // Of the result.
  op::Window window;
  Value past;
  Value norm;  // From norm_factors.
  Value snake_rate;
  Value snake_gain;
  float slope = 1;  // Of a leaky ReLU.
};

// For such a layer's kernel: the inputs norm, snake_rate and snake_gain, checked.
kernels::InputActivation input_activation(const KernelContext& context, int64_t batch, int64_t channels, float slope);

// What such a layer absorbs last: up to two residuals, then a constant factor.
struct ScaledSum {
  bool absorb(const Value& next, size_t side);

  std::array<Value, 2> residuals;
  float scale = 1;
};

// The layer as a Convolution node, for Fuser::add.
class FusedConvolution {
 public:
  FusedConvolution(Int16Layer layer, Fuser& fuser);

  Value node() const;
  bool absorb(const Value& next, size_t side);

 private:
  Int16Layer layer_;
  Value filters_;
  kernels::Activation activation_ = kernels::Activation::none;
  ScaledSum sum_;
};

}  // namespace voxport::fusion
