// A convolution or a linear layer in 16-bit integers, and the neighbours that it has taken in so far.
#pragma once

#include "formats/onnx/tuned/tuner.h"
#include "kernels/linear/linear.h"

namespace voxport::tuned {

class FusedConvolution {
 public:
  // x [..., channels]; weight, a constant of floats [outputs, channels / groups, ...]; `shape` is the result's.
  FusedConvolution(const Value& x, const Value& weight, Value bias, op::Window window, Shape shape, Tuner& tuner);

  Value node() const;
  bool absorb(const Value& next, size_t side);

  // The f32 weights [outputs, inputs] if this is just relu(linear(x)) on a matrix, or no value.
  Value weights_before_relu() const;

 private:
  void take_shaping();
  void take_earlier_frames();
  bool suits_spectra() const;

  Value weight_;
  Shape shape_;
  Value past_;
  Value x_;
  Value snake_rate_;
  Value snake_gain_;
  float slope_ = 1;
  op::Window window_;
  int64_t taps_;
  int64_t groups_;
  bool spectral_ = false;
  Value filters_;
  Value bias_;
  kernels::Activation activation_ = kernels::Activation::none;
  std::vector<Value> residuals_;
  float scale_ = 1;
};

}  // namespace voxport::tuned
