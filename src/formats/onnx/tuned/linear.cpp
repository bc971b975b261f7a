#include "kernels/linear/linear.h"
#include "formats/onnx/tuned/norm.h"
#include "formats/onnx/tuned/rules.h"

namespace voxport::tuned {
namespace {

using kernels::Activation;
using kernels::Gate;
using kernels::WeightBits;

Activation activation_of(const Value& value) {
  if (is(value, op::Unary::relu)) return Activation::relu;
  if (is(value, op::Unary::sigmoid)) return Activation::sigmoid;
  if (value.as<op::Gelu>() != nullptr) return Activation::gelu;
  return value.as<op::Silu>() != nullptr ? Activation::silu : Activation::none;
}

// A linear layer or a convolution, and the neighbours that it has taken in so far.
struct FusedLinear {
  Value layer;  // The original, for its name, shape and bias.
  Value x;
  Value weights;
  WeightBits bits = WeightBits::eight;
  Value first_output;
  Sizes window = window_attribute({}, 1);
  FusedNorm norm;
  bool silu_first = false;
  Activation activation = Activation::none;
  Gate gate = Gate::none;
  float scale = 1;
  Value residual;
  DType dtype = DType::f32;

  Shape shape() const { return gate == Gate::none ? layer.shape() : layer.shape_with(-1, layer.dim(-1) / 2); }
  bool ends_with_product() const {
    return activation == Activation::none && scale == 1 && !residual && dtype == DType::f32;
  }

  Value node() const {
    op::Foreign op{kDomain,
                   dtype == DType::f16 ? kHalfLinear : kLinear,
                   {{"outputs", layer.dim(-1).fixed()},
                    {"four_bits", static_cast<int64_t>(bits)},
                    {"epsilon", norm.epsilon},
                    {"centred", norm.centred},
                    {"silu_first", int64_t{silu_first ? 1 : 0}},
                    {"activation", static_cast<int64_t>(activation)},
                    {"gate", static_cast<int64_t>(gate)},
                    {"scale", scale},
                    {"window", window}}};
    return {std::move(op),
            {x, weights, layer.input(2), norm.gain, norm.bias, residual, first_output},
            dtype,
            shape(),
            layer.name()};
  }

  // Takes in `next`, which reads this layer's result as its input `side`, if the kernel can do it at this point.
  bool absorb(const Value& next, size_t side) {
    if (dtype != DType::f32 || next.shape() != shape()) return false;
    if (next.as<op::Cast>() != nullptr) {
      dtype = next.dtype();
      return dtype == DType::f16;
    }
    if (residual) return false;
    if (is(next, op::Binary::add)) {
      residual = next.input(1 - side);
      return residual.shape() == shape();
    }
    if (is(next, op::Binary::multiply)) {
      const Value& factor = next.input(1 - side);
      if (factor.as<op::Constant>() == nullptr || factor.rank() != 0) return false;
      scale *= make_tensor(factor).values<float>()[0];
      return true;
    }
    if (!ends_with_product()) return false;
    activation = activation_of(next);
    return activation != Activation::none;
  }
};

Value packed(const Value& weight, WeightBits bits, Tuner& tuner) {
  return tuner.packed(
      weight, [&] { return packed_weights(weight, weight.as<op::Dequantize>()->unrounded, bits); }, bits);
}

// If `weight` is embedding(range(count) + first, table) with a packed table, and whole panels of it: `first`.
Value first_row_taken(const Value& weight) {
  const auto* op = weight.as<op::Foreign>();
  if (op == nullptr || op->type != kEmbedding || !is(weight.input(0), op::Binary::add)) return {};
  const Value& ids = weight.input(0);
  const auto* steps = ids.input(0).as<op::Range>();
  const bool whole_panels = ids.dim(0).is_fixed() && ids.dim(0).fixed() % kernels::kPanelOutputs == 0;
  return steps != nullptr && steps->start == 0 && whole_panels && ids.input(1).shape() == Shape{1} ? ids.input(1)
                                                                                                   : Value();
}

}  // namespace

Value tune_embedding(const Value& value, Tuner& tuner) {
  if (value.as<op::Embedding>() == nullptr || !is_rounded(value.input(1))) return {};
  const Value& table = value.input(1);
  op::Foreign fused{kDomain, kEmbedding, {{"rows", table.dim(0).fixed()}, {"width", table.dim(1).fixed()}}};
  return {std::move(fused),
          {cast(value.input(0), DType::i64), packed(table, WeightBits::eight, tuner)},
          value.dtype(),
          value.shape(),
          value.name()};
}

Value tune_linear(const Value& value, Tuner& tuner) {
  const auto* op = value.as<op::Linear>();
  if (op == nullptr) return {};
  const Value& weight = value.input(1);
  FusedLinear fused{.layer = value, .x = value.input(0), .first_output = first_row_taken(weight)};
  if (fused.first_output) {
    fused.weights = weight.input(1);
  } else if (is_rounded(weight)) {
    if (tuner.int4() && op->tolerance.lowest == Precision::int4) fused.bits = WeightBits::four;
    fused.weights = packed(weight, fused.bits, tuner);
  } else {
    return {};
  }
  if (fused.x.as<op::Silu>() != nullptr && tuner.readers(fused.x) == 1) {
    fused.silu_first = true;
    fused.x = fused.x.input(0);
  }
  const FusedNorm norm = FusedNorm::of(fused.x);
  if (norm.gain && norm.gain.dim(0) == fused.x.dim(-1) && tuner.readers(fused.x) == 1) {
    fused.norm = norm;
    fused.x = fused.x.input(0);
  }
  return tuner.add(fused);
}

// The product of one half of a linear layer's outputs with an activation of the other.
Value tune_gate(const Value& value, Tuner& tuner) {
  if (!is(value, op::Binary::multiply)) return {};
  const size_t side = activation_of(value.input(0)) != Activation::none ? 0 : 1;
  const Value& gate = value.input(side);
  const Value& gated = value.input(1 - side);
  if (activation_of(gate) == Activation::none || gate.shape() != gated.shape()) return {};
  const Columns first(gate.input(0));
  const Columns second(gated);
  const auto* layer = tuner.layer_of<FusedLinear>(first.rows);
  if (layer == nullptr || !layer->ends_with_product() || second.rows != first.rows) return {};
  const int64_t half = value.dim(-1).fixed();
  const bool halves = first.rows.dim(-1) == 2 * half && std::abs(first.offset - second.offset) == half;
  const bool alone = tuner.readers(first.rows) == 2 && tuner.readers(gate) == 1 && tuner.readers(gate.input(0)) == 1 &&
                     tuner.readers(gated) == 1;
  if (!halves || !alone || half % kernels::kPanelOutputs != 0) return {};
  FusedLinear fused = *layer;
  fused.activation = activation_of(gate);
  fused.gate = first.offset == 0 ? Gate::first_half : Gate::second_half;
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
