#include "nn/layers.h"

namespace voxport {

Value linear(const Value& x, const Weights& w, int64_t outputs, const LinearOptions& options) {
  const Value weight = w.tensor("weight", {outputs, x.dim(-1).fixed()});
  return linear(x, weight, options.bias ? w.tensor("bias", {outputs}) : Value(), options.tolerance);
}

Value conv1d(const Value& x, const Weights& w, int64_t outputs, int64_t kernel, const ConvOptions& options) {
  const Value weight = w.tensor("weight", {outputs, x.dim(-1).fixed() / options.groups, kernel});
  const Value bias = options.bias ? w.tensor("bias", {outputs}) : Value();
  return conv1d(x, weight, bias, options.window, options.groups, options.tolerance);
}

Value layer_norm(const Value& x, const Weights& w, float epsilon) {
  const Sizes width = {x.dim(-1).fixed()};
  const Value gain = w.tensor("weight", width);
  return layer_norm(x, gain, w.tensor("bias", width), epsilon);
}

Value rms_norm(const Value& x, const Weights& w, float epsilon) {
  return rms_norm(x, w.tensor("weight", {x.dim(-1).fixed()}), epsilon);
}

Mask::Mask(const Value& row_lengths, const Dim& frames)
    : lengths(cast(row_lengths, DType::i64)),
      real(cast(less(reshape(range(frames), {frames, 1}), reshape(lengths, {lengths.dim(0), 1, 1})), DType::f32)) {}

Mask Mask::after(const op::Window& window, int64_t kernel) const {
  // The stride goes inside the division, whose operand must not be negative.
  const int64_t reach = window.pad_before + window.pad_after - (window.dilation * (kernel - 1)) - 1;
  return {maximum(lengths + (reach + window.stride), 0) / window.stride, window.positions(real.dim(1), kernel)};
}

Value Mask::counts() const { return reshape(cast(lengths, DType::f32), {lengths.dim(0), 1, 1}); }

Value Mask::mean(const Value& x) const { return matmul(transpose(real), x) / maximum(counts(), 1); }

}  // namespace voxport
