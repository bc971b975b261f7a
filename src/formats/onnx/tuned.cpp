#include "formats/onnx/tuned.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/error.h"
#include "formats/onnx/tuned_ops.h"
#include "graph/compound.h"
#include "kernels/linear.h"

namespace voxport {
namespace {

using kernels::Activation;

template <class Kind>
bool is(const Value& value, Kind kind) {
  return value.as<Kind>() != nullptr && *value.as<Kind>() == kind;
}

bool is_int8_weight(const Value& weight) {
  const auto* op = weight.as<op::Dequantize>();
  return op != nullptr && op->unrounded && weight.input(0).dtype() == DType::i8;
}

Sizes window_attribute(const op::Window& window, int64_t taps) {
  return {taps, window.stride, window.dilation, window.pad_before, window.pad_after};
}

// `make` gives the floats of `weight`, with each output's in the order of its inputs.
Value packed_weights(const Value& weight, const std::function<Tensor()>& make) {
  const int64_t outputs = weight.dim(0).fixed();
  const int64_t inputs = element_count(fixed_sizes(weight.shape())) / outputs;
  const Sizes sizes = {kernels::packed_bytes(outputs, inputs)};
  const auto pack = [make, inputs, sizes, name = weight.name()] {
    const Tensor floats = make();
    Tensor packed = Tensor::uninitialized(DType::u8, sizes);
    with_context(
        name, [&] { kernels::pack_weights(floats.values<float>(), inputs, {packed.data(), packed.bytes().size()}); });
    return packed;
  };
  return constant(DType::u8, sizes, pack, weight.name() + "_packed");
}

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
    op::Foreign op{tuned::kDomain,
                   dtype == DType::f16 ? tuned::kHalfLinear : tuned::kLinear,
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

// A value as columns of wider rows, which a kernel reads where they are.
struct Columns {
  explicit Columns(const Value& value) : rows(value) {
    const auto* slice = value.as<op::Slice>();
    if (slice == nullptr || slice->axis != value.rank() - 1 || slice->step != 1 || !slice->start.is_fixed()) return;
    rows = value.input(0);
    offset = slice->start.fixed();
  }

  Value rows;
  int64_t offset = 0;
};

Value tune_attention(const Value& value, const op::Attention& op, bool rounded) {
  if (op.window != 0) return value;
  const Columns q(value.input(0));
  const Columns k(value.input(1));
  const Columns v(value.input(2));
  op::Foreign fused{tuned::kDomain,
                    tuned::kAttention,
                    {{"heads", op.heads},
                     {"kv_heads", op.kv_heads},
                     {"head_size", value.dim(2).fixed() / op.heads},
                     {"scale", op.scale},
                     {"causal", int64_t{op.causal ? 1 : 0}},
                     {"rounded", int64_t{rounded ? 1 : 0}},
                     {"offsets", Sizes{q.offset, k.offset, v.offset}}}};
  return {std::move(fused), {q.rows, k.rows, v.rows, value.input(3), value.input(4)}, value.dtype(), value.shape()};
}

// Whether `value` multiplies each frame of its input `side` by a number of its own.
bool masks(const Value& value, size_t side) {
  return is(value, op::Binary::multiply) && value.input(side).shape() == value.shape() &&
         value.input(1 - side).shape() == value.shape_with(-1, 1);
}

// A depthwise convolution, with the masks around it and the shortcut past it.
struct FusedDepthwise {
  Value layer;
  bool shortcut = false;
  Value y_mask;

  // [taps, channels]. A shortcut is 1 more on the tap that lies over the frame being made.
  Value filters() const {
    Value plain = transpose(squeeze(layer.input(1), 1));
    if (!shortcut) return plain;
    const auto make = [plain, tap = layer.as<op::Conv1d>()->window.pad_before] {
      const Tensor source = make_tensor(plain);
      Tensor sum = Tensor::of<float>(source.values<float>(), source.sizes());
      const Tensor centre = sum.row(tap);
      for (float& weight : centre.values<float>()) weight += 1;
      return sum;
    };
    return constant(DType::f32, fixed_sizes(plain.shape()), make, plain.name());
  }

  Value node() const {
    const Value& input = layer.input(0);
    const bool masked = masks(input, 0);
    const Columns x(masked ? input.input(0) : input);
    op::Foreign op{tuned::kDomain,
                   tuned::kDepthwise,
                   {{"window", window_attribute(layer.as<op::Conv1d>()->window, layer.input(1).dim(2).fixed())},
                    {"channels", layer.dim(2).fixed()},
                    {"offset", x.offset}}};
    const Value x_mask = masked ? input.input(1) : Value();
    return {
        std::move(op), {x.rows, filters(), layer.input(2), x_mask, y_mask}, layer.dtype(), layer.shape(), layer.name()};
  }

  bool absorb(const Value& next, size_t side) {
    if (y_mask) return false;
    if (masks(next, side)) {
      y_mask = next.input(1 - side);
      return true;
    }
    const op::Window& window = layer.as<op::Conv1d>()->window;
    return is(next, op::Binary::add) && next.input(1 - side) == layer.input(0) &&
           layer.input(0).shape() == layer.shape() && window.stride == 1 && window.dilation == 1 &&
           layer.input(1).as<op::Constant>() != nullptr && !std::exchange(shortcut, true);
  }
};

using Fused = std::variant<FusedLinear, FusedDepthwise>;

class Tuner {
 public:
  Tuner(const Graph& graph, bool int8)
      : uses_(graph.use_counts()), int8_(int8 || std::ranges::any_of(graph.values(), is_int8_weight)) {}

  Value tune(const Value& value, const Value& original) {
    if (const auto* op = value.as<op::Attention>()) return tune_attention(value, *op, int8_);
    if (const auto* op = value.as<op::Conv1d>()) return tune_convolution(value, *op);
    if (value.as<op::Linear>() != nullptr && is_int8_weight(value.input(1))) return tune_linear(value, original);
    if (value.as<op::Embedding>() != nullptr && is_int8_weight(value.input(1))) return tune_embedding(value);
    for (size_t side = 0; side < value.inputs().size(); ++side) {
      const auto found = fused_.find(value.input(side));
      if (found == fused_.end() || uses_.at(original.input(side)) != 1) continue;
      Fused grown = found->second;
      if (std::visit([&](auto& fused) { return fused.absorb(value, side); }, grown)) return add(grown);
    }
    return value;
  }

 private:
  Value add(const Fused& fused) {
    return fused_.emplace(std::visit([](const auto& layer) { return layer.node(); }, fused), fused).first->first;
  }

  // Tied weights stay tied.
  Value packed(const Value& weight) {
    Value& result = packed_[weight];
    if (!result) result = packed_weights(weight, weight.as<op::Dequantize>()->unrounded);
    return result;
  }

  Value tune_embedding(const Value& value) {
    const Value& table = value.input(1);
    op::Foreign fused{
        tuned::kDomain, tuned::kEmbedding, {{"rows", table.dim(0).fixed()}, {"width", table.dim(1).fixed()}}};
    return {std::move(fused),
            {cast(value.input(0), DType::i64), packed(table)},
            value.dtype(),
            value.shape(),
            value.name()};
  }

  Value tune_linear(const Value& value, const Value& original) {
    FusedLinear fused{.layer = value, .x = value.input(0), .weights = packed(value.input(1))};
    if (fused.x.as<op::LayerNorm>() != nullptr && uses_.at(original.input(0)) == 1) {
      fused.norm = fused.x;
      fused.x = fused.norm.input(0);
    }
    return add(fused);
  }

  Value tune_convolution(const Value& value, const op::Conv1d& op) {
    const Value& weight = value.input(1);
    if (weight.dim(1) == 1 && weight.dim(0) == op.groups) return add(FusedDepthwise{value});
    const int64_t taps = weight.dim(2).fixed();
    // A short window, as over raw audio, costs little in floats and has too few terms to average out the rounding.
    const bool worthwhile = op.groups == 1 && taps * weight.dim(1).fixed() >= kernels::kGroupInputs;
    if (!int8_ || op.tolerance.lowest < Precision::int8 || weight.as<op::Constant>() == nullptr || !worthwhile) {
      return value;
    }
    return add(FusedLinear{.layer = value,
                           .x = value.input(0),
                           .weights = packed_weights(weight, [weight] { return make_tensor(weight).transposed(); }),
                           .window = window_attribute(op.window, taps)});
  }

  std::map<Value, int> uses_;
  // Whether convolutions and attention are to be rounded, which only the weights of linear layers show.
  bool int8_;
  std::map<Value, Fused> fused_;
  std::map<Value, Value> packed_;
};

}  // namespace

Graph tune_for_onnxruntime(const Graph& graph, bool int8) {
  Tuner tuner(graph, int8);
  return graph.rewritten([&](const Value& value, const Value& original) { return tuner.tune(value, original); });
}

}  // namespace voxport
