#include "kernels/linear.h"
#include "formats/onnx/tuned/rules.h"

namespace voxport::tuned {
namespace {

using kernels::Activation;

// A linear layer or a convolution, and the neighbours that it has taken in so far.
struct FusedLinear {
  Value layer;  // The original, for its name and shape.
  Value x;
  Value weights;
  Sizes window = window_attribute({}, 1);
  Value norm;
  Activation activation = Activation::none;
  float scale = 1;
  Value residual;
  DType dtype = DType::f32;

  Value node() const {
    op::Foreign op{kDomain,
                   dtype == DType::f16 ? kHalfLinear : kLinear,
                   {{"outputs", layer.dim(-1).fixed()},
                    {"activation", static_cast<int64_t>(activation)},
                    {"scale", scale},
                    {"epsilon", norm ? norm.as<op::LayerNorm>()->epsilon : 0.0F},
                    {"window", window}}};
    const Value gain = norm ? norm.input(1) : Value();
    const Value shift = norm ? norm.input(2) : Value();
    return {std::move(op), {x, weights, layer.input(2), gain, shift, residual}, dtype, layer.shape(), layer.name()};
  }

  // Takes in `next`, which reads this layer's result as its input `side`, if the kernel can do it at this point.
  bool absorb(const Value& next, size_t side) {
    if (dtype != DType::f32 || next.shape() != layer.shape()) return false;
    if (next.as<op::Cast>() != nullptr) {
      dtype = next.dtype();
      return dtype == DType::f16;
    }
    if (residual) return false;
    if (is(next, op::Binary::add)) {
      residual = next.input(1 - side);
      return residual.shape() == layer.shape();
    }
    if (is(next, op::Binary::multiply)) {
      const Value& factor = next.input(1 - side);
      if (factor.as<op::Constant>() == nullptr || factor.rank() != 0) return false;
      scale *= make_tensor(factor).values<float>()[0];
      return true;
    }
    if (activation != Activation::none || scale != 1) return false;
    if (is(next, op::Unary::relu)) activation = Activation::relu;
    if (next.as<op::Gelu>() != nullptr) activation = Activation::gelu;
    if (next.as<op::Silu>() != nullptr) activation = Activation::silu;
    return activation != Activation::none;
  }
};

Value packed(const Value& weight, Tuner& tuner) {
  return tuner.packed(weight, [&] { return packed_weights(weight, weight.as<op::Dequantize>()->unrounded); });
}

}  // namespace

Value tune_embedding(const Value& value, Tuner& tuner) {
  if (value.as<op::Embedding>() == nullptr || !is_rounded(value.input(1))) return {};
  const Value& table = value.input(1);
  op::Foreign fused{kDomain, kEmbedding, {{"rows", table.dim(0).fixed()}, {"width", table.dim(1).fixed()}}};
  return {std::move(fused),
          {cast(value.input(0), DType::i64), packed(table, tuner)},
          value.dtype(),
          value.shape(),
          value.name()};
}

Value tune_linear(const Value& value, Tuner& tuner) {
  if (value.as<op::Linear>() == nullptr || !is_rounded(value.input(1))) return {};
  FusedLinear fused{.layer = value, .x = value.input(0), .weights = packed(value.input(1), tuner)};
  if (fused.x.as<op::LayerNorm>() != nullptr && tuner.readers(fused.x) == 1) {
    fused.norm = fused.x;
    fused.x = fused.norm.input(0);
  }
  return tuner.add(fused);
}

Value tune_convolution(const Value& value, Tuner& tuner) {
  const auto* op = value.as<op::Conv1d>();
  if (op == nullptr) return {};
  const Value& weight = value.input(1);
  const int64_t taps = weight.dim(2).fixed();
  // A short window, as over raw audio, costs little in floats and has too few terms to average out the rounding.
  const bool worthwhile = op->groups == 1 && taps * weight.dim(1).fixed() >= kernels::kGroupInputs;
  if (!tuner.int8() || op->tolerance.lowest < Precision::int8 || weight.as<op::Constant>() == nullptr || !worthwhile) {
    return {};
  }
  return tuner.add(FusedLinear{.layer = value,
                               .x = value.input(0),
                               .weights = packed_weights(weight, [weight] { return make_tensor(weight).transposed(); }),
                               .window = window_attribute(op->window, taps)});
}

}  // namespace voxport::tuned
