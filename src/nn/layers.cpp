#include "nn/layers.h"

#include "graph/check.h"

namespace voxport {
namespace {

// Padded so that it keeps the number of frames.
Value centred(const Value& x, const Value& weight, const Value& bias, Tolerance tolerance, int64_t dilation) {
  const int64_t reach = dilation * (weight.dim(2).fixed() - 1);
  return conv1d(x, weight, bias, {.pad_before = reach / 2, .pad_after = reach - (reach / 2), .dilation = dilation},
                x.dim(2).fixed() / weight.dim(1).fixed(), tolerance);
}

// A filter reads all the channels, or only its own.
Value stored_filters(const Value& x, const Weights& w) {
  const int64_t channels = w.size("weight", 1) == 1 ? 1 : x.dim(2).fixed();
  return w.tensor("weight", {w.size("weight", 0), channels, w.size("weight", 2)});
}

Value optional_bias(const Weights& w) { return w.has("bias") ? w.tensor("bias", {w.size("weight", 0)}) : Value(); }

}  // namespace

Value linear(const Value& x, const Weights& w, int64_t outputs, const LinearOptions& options) {
  const Value weight = w.tensor("weight", {outputs, x.dim(-1).fixed()});
  return linear(x, weight, options.bias ? w.tensor("bias", {outputs}) : Value(), options.tolerance);
}

Value conv1d(const Value& x, const Weights& w, int64_t outputs, int64_t kernel, const ConvOptions& options) {
  const Value weight = w.tensor("weight", {outputs, x.dim(-1).fixed() / options.groups, kernel});
  const Value bias = options.bias ? w.tensor("bias", {outputs}) : Value();
  return conv1d(x, weight, bias, options.window, options.groups, options.tolerance);
}

Value linear_from_weights(const Value& x, const Weights& w, Tolerance tolerance) {
  return linear(x, w, w.size("weight", 0), {.bias = w.has("bias"), .tolerance = tolerance});
}

Value conv_from_weights(const Value& x, const Weights& w, Tolerance tolerance, int64_t dilation) {
  const Value filters = stored_filters(x, w);
  return centred(x, filters, optional_bias(w), tolerance, dilation);
}

std::array<Value, 2> conv_halves_from_weights(const Value& x, const Weights& w, Tolerance tolerance) {
  const Value filters = stored_filters(x, w);
  const int64_t size = w.size("weight", 0) / 2;
  const Value bias = w.tensor("bias", {2 * size});
  const auto half = [&](int64_t first) {
    const auto rows = [&](const Value& whole, std::string_view kind) {
      return rows_of(whole, first, size).named(fmt("{}.{}.{}", scope_of(whole), first / size, kind));
    };
    return centred(x, rows(filters, "weight"), rows(bias, "bias"), tolerance, 1);
  };
  return {half(0), half(size)};
}

Value rows_of(const Value& weight, int64_t first, int64_t count) {
  const auto make = [=] { return make_tensor(weight).rows(first, count); };
  return constant(weight.dtype(), fixed_sizes(slice(weight, 0, first, count).shape()), make, weight.name());
}

Value layer_norm(const Value& x, const Weights& w, float epsilon) {
  const Sizes width = {x.dim(-1).fixed()};
  const bool has_gamma = w.has("gamma");
  const Value gain = w.tensor(has_gamma ? "gamma" : "weight", width);
  return layer_norm(x, gain, w.tensor(has_gamma ? "beta" : "bias", width), epsilon);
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
