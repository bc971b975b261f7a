// A linear layer or a convolution in int8 or int4. Before it: a norm, then SiLU. After it, in this order: an activation
// or a gate, a constant factor, a residual, a cast to f16.
#include "kernels/linear/linear.h"

#include "fusion/common/fuser.h"
#include "fusion/common/neighbours.h"
#include "fusion/common/sliding_window.h"
#include "fusion/common/weights.h"
#include "graph/ops.h"

namespace voxport::fusion {
namespace {

using kernels::Activation;
using kernels::Gate;
using kernels::WeightBits;

Schema linear_schema(DType output) {
  return {.name = output == DType::f16 ? "HalfLinear" : "Linear",
          .inputs =
              {
                  required_input("x", std::nullopt),  // f32 or f16.
                  required_input("weights", DType::u8),
                  optional_input("bias"),
                  optional_input("norm_gain"),
                  optional_input("norm_bias"),
                  optional_input("residual"),
                  // With it, the weights are a larger table, and the layer is its rows from there on.
                  optional_input("first_output", DType::i64),
              },
          .attributes = {integer_attribute("outputs", 1), flag_attribute("four_bits"), flag_attribute("rotated"),
                         real_attribute("epsilon"), flag_attribute("centred"), flag_attribute("silu_first"),
                         enum_attribute("activation", Activation::sigmoid), enum_attribute("gate", Gate::second_half),
                         real_attribute("scale"), window_attribute("window")},
          .output = output};
}

struct FusedLinear {
  Value layer;  // The original, for its name, shape and bias.
  Value x;
  Value weights;
  WeightBits bits = WeightBits::eight;
  bool rotated = false;
  Value first_output;
  Sizes window = window_list({}, 1);
  RowNorm norm;
  bool silu_first = false;
  Activation activation = Activation::none;
  Gate gate = Gate::none;
  float scale = 1;
  Value residual;
  DType dtype = DType::f32;

  Value node() const {
    const int64_t outputs = layer.dim(-1).fixed();
    return linear_schema(dtype).node({{"x", x},
                                      {"weights", weights},
                                      {"bias", layer.input(2)},
                                      {"norm_gain", norm.gain},
                                      {"norm_bias", norm.bias},
                                      {"residual", residual},
                                      {"first_output", first_output}},
                                     {{"outputs", outputs},
                                      {"four_bits", bits == WeightBits::four},
                                      {"rotated", rotated},
                                      {"epsilon", norm.epsilon},
                                      {"centred", norm.centred},
                                      {"silu_first", silu_first},
                                      {"activation", static_cast<int64_t>(activation)},
                                      {"gate", static_cast<int64_t>(gate)},
                                      {"scale", scale},
                                      {"window", window}},
                                     layer.shape_with(-1, gate == Gate::none ? outputs : outputs / 2), layer.name());
  }

  bool absorb(const Value& next, size_t side) {
    if (dtype != DType::f32) return false;
    if (next.as<op::Cast>() != nullptr) {
      dtype = next.dtype();
      return dtype == DType::f16;
    }
    if (residual) return false;
    residual = residual_of(next, side);
    if (residual) return true;
    if (const std::optional<float> factor = scale_of(next, side)) {
      scale *= *factor;
      return true;
    }
    if (scale != 1 || activation != Activation::none) return false;
    if (const auto* gated = next.as<op::Gated>()) {
      activation = *gated == op::Gated::glu ? Activation::sigmoid : Activation::silu;
      gate = *gated == op::Gated::glu ? Gate::second_half : Gate::first_half;
      return !rotated && next.dim(-1).fixed() % kernels::kPanelOutputs == 0;
    }
    activation = activation_of(next);
    return activation != Activation::none;
  }
};

// Whether a layer's weights are a run of an int8 table's rows, in whole panels.
bool is_run_of_rows(const Value& weight) {
  return weight.as<op::Embedding>() != nullptr && weight.input(0).as<op::RangeFrom>() != nullptr &&
         is_int8(weight.input(1)) && weight.dim(0).fixed() % kernels::kPanelOutputs == 0;
}

bool is_to_be_rotated(const Tolerance& tolerance, int64_t inputs) {
  return tolerance.rotatable && inputs <= kernels::kMostRotatedInputs && kernels::gains_from_rotation();
}

// The hidden activations of a feed-forward block are the widest tensor of a network, and have one reader.
Value stored_as_f16(const Value& x, Fuser& fuser) {
  const auto* earlier = fuser.layer_of<FusedLinear>(x);
  if (earlier == nullptr || earlier->activation == Activation::none || fuser.readers(x) != 1) return x;
  FusedLinear narrowed = *earlier;
  narrowed.dtype = DType::f16;
  return narrowed.node();
}

Value fuse_linear(const Value& value, const op::Linear& op, Fuser& fuser) {
  FusedLinear fused{.layer = value, .x = value.input(0)};
  const Value& weight = fuser.unfused(value.input(1));
  if (is_run_of_rows(weight)) {
    fused.weights = shared_packed_weights(weight.input(1), fused.bits, fuser);
    fused.first_output = weight.input(0).input(0);
  } else if (is_int8(weight)) {
    if (fuser.int4() && op.tolerance.lowest == Precision::int4) fused.bits = WeightBits::four;
    fused.rotated = fused.bits == WeightBits::eight && is_to_be_rotated(op.tolerance, weight.dim(1).fixed());
    fused.weights = fused.rotated ? packed_weights(unquantized(weight), fused.bits, fused.rotated)
                                  : shared_packed_weights(weight, fused.bits, fuser);
  } else {
    return {};
  }
  if (fused.x.as<op::Silu>() != nullptr && fuser.readers(fused.x) == 1) {
    fused.silu_first = true;
    fused.x = fused.x.input(0);
  }
  const RowNorm norm = RowNorm::of(fused.x);
  if (norm.gain && norm.gain.dim(0) == fused.x.dim(-1) && fuser.readers(fused.x) == 1) {
    fused.norm = norm;
    fused.x = fused.x.input(0);
  }
  if (op.tolerance.rotatable && fused.x == value.input(0)) fused.x = stored_as_f16(fused.x, fuser);
  return fuser.add(fused);
}

// A row of the product is the frames under the window, so the weights go by tap and then by channel.
Value fuse_as_linear(const Value& value, const op::Conv1d& op, Fuser& fuser) {
  const Value& weight = value.input(1);
  const int64_t taps = weight.dim(2).fixed();
  // A short window, as over raw audio, costs little in floats and has too few terms to average out the rounding.
  const bool worthwhile = op.groups == 1 && taps * weight.dim(1).fixed() >= kernels::kGroupInputs;
  if (!fuser.int8() || op.tolerance.lowest < Precision::int8 || weight.as<op::Constant>() == nullptr || !worthwhile)
    return {};
  const bool rotated = is_to_be_rotated(op.tolerance, taps * weight.dim(1).fixed());
  return fuser.add(FusedLinear{.layer = value,
                               .x = value.input(0),
                               .weights = packed_weights(transpose(weight), WeightBits::eight, rotated),
                               .rotated = rotated,
                               .window = window_list(op.window, taps)});
}

Value linear_rule(const Value& value, Fuser& fuser) {
  if (const auto* op = value.as<op::Linear>()) return fuse_linear(value, *op, fuser);
  if (const auto* op = value.as<op::Conv1d>()) return fuse_as_linear(value, *op, fuser);
  return {};
}

// Where a layer that is some rows of a larger table starts.
const char* rows_of_table(const Argument& table, int64_t first, const kernels::PackedWeights& layer) {
  const int64_t rows = table.count / layer.panel_bytes() * kernels::kPanelOutputs;
  require(first >= 0 && first <= rows - layer.outputs && first % kernels::kPanelOutputs == 0,
          "cannot take {} rows of a table of {} from row {}, which must be a multiple of {}", layer.outputs, rows,
          first, kernels::kPanelOutputs);
  return table.elements<char>() + (first / kernels::kPanelOutputs * layer.panel_bytes());
}

class LinearKernel {
 public:
  explicit LinearKernel(const Attributes& attributes)
      : window_(attributes.list("window")),
        fixed_{.norm = {.epsilon = attributes.real("epsilon"), .centred = attributes.flag("centred")},
               .silu_first = attributes.flag("silu_first"),
               .weights = {.outputs = attributes.integer("outputs"),
                           .bits = attributes.flag("four_bits") ? WeightBits::four : WeightBits::eight,
                           .rotated = attributes.flag("rotated")},
               .activation = attributes.choice<Activation>("activation"),
               .gate = attributes.choice<Gate>("gate"),
               .scale = attributes.real("scale")} {
    require(fixed_.gate == Gate::none || fixed_.weights.outputs % (2 * kernels::kPanelOutputs) == 0,
            "the halves of {} gated outputs are not whole panels", fixed_.weights.outputs);
    require(!fixed_.weights.rotated || (fixed_.gate == Gate::none && fixed_.weights.bits == WeightBits::eight),
            "rotated weights have eight bits and no gate");
  }

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    require(!x.sizes.empty() && x.sizes.back() > 0, "a linear layer's input has no channels");
    kernels::Linear linear = fixed_;
    const size_t rank = x.sizes.size();
    linear.window = window_.over(rank > 1 ? x.sizes[rank - 2] : 1);
    const int64_t inputs = linear.weights.inputs = x.sizes.back() * linear.window.taps;
    Sizes sizes(x.sizes.begin(), x.sizes.end());
    sizes.back() = linear.width();
    if (rank > 1) sizes[rank - 2] = linear.window.output_frames;

    linear.rows = element_count(sizes) / linear.width();
    require(x.dtype == DType::f32 || x.dtype == DType::f16, "a linear layer's input must be f32 or f16");
    linear.x = x.data;
    linear.half_input = x.dtype == DType::f16;
    const Argument weights = context.input("weights");
    const auto* first = context.input("first_output").elements<int64_t>(1);
    linear.weights.data = first != nullptr ? rows_of_table(weights, *first, linear.weights)
                                           : weights.elements<char>(linear.weights.bytes());
    linear.bias = context.input("bias").elements<float>(linear.weights.outputs);
    linear.norm.gain = context.input("norm_gain").elements<float>(inputs);
    linear.norm.bias = context.input("norm_bias").elements<float>(inputs);
    linear.residual = context.input("residual").elements<float>(linear.rows * linear.width());
    linear.half_output = context.output_dtype() == DType::f16;
    linear.y = context.output(sizes);
    kernels::run(linear, context.threads());
  }

 private:
  SlidingWindow window_;
  kernels::Linear fixed_;
};

}  // namespace

Operator linear_operator() {
  return {{linear_schema(DType::f32), linear_schema(DType::f16)}, linear_rule, kernel_of<LinearKernel>};
}

}  // namespace voxport::fusion
