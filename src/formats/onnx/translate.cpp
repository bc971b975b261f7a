#include "formats/onnx/translate.h"

#include <algorithm>
#include <array>

#include "formats/common.h"
#include "formats/onnx/builder.h"
#include "fusion/fusion.h"
#include "graph/compound.h"
#include "graph/lstm.h"

namespace voxport {
namespace {

bool is_integer_product(const Value& linear) {
  const Value& weight = linear.input(1);
  if (weight.as<op::Dequantize>() == nullptr) return false;
  return !linear.as<op::Linear>()->tolerance.widened || weight.input(0).dtype() != DType::i8;
}

// ONNX quantizes activations with one scale for the whole tensor. Bringing each frame to the same range first, and
// back afterwards, gives every frame a scale of its own.
Value scale_each_frame(const Value& value, const Value& /*original*/) {
  const auto* op = value.as<op::Linear>();
  if (op == nullptr || !op->tolerance.outliers || !is_integer_product(value)) return value;
  const Value scale = maximum(max(abs(value.input(0)), -1), 1e-20);
  const Value product = linear(value.input(0) / scale, value.input(1)) * scale;
  return value.input(2) ? product + value.input(2) : product;
}

class Translator {
 public:
  Translator(const Graph& graph, int opset) : graph_(graph), uses_(graph.use_counts()), onnx_(graph, opset) {}

  OnnxModel run() {
    for (const Value& input : graph_.inputs()) names_[input] = input.name();
    for (const Value& value : graph_.values()) {
      // Weights wait for their first reader, who may want them in another form.
      if (is_weight(value)) continue;
      if (!value.name().empty() && value.as<op::Input>() == nullptr) onnx_.set_scope(value.name());
      name(value);
    }
    OnnxBuilder::Names results;
    for (const Graph::Output& output : graph_.outputs()) results.push_back(name(output.value));
    return onnx_.finish(graph_, results);
  }

 private:
  static bool is_weight(const Value& value) {
    return is_constant(value) || value.as<op::Dequantize>() != nullptr ||
           (value.as<op::Cast>() != nullptr && is_weight(value.input(0)));
  }

  std::string name(const Value& value) {
    if (!value) return {};
    if (!names_.contains(value))
      names_[value] = std::visit([&](const auto& op) { return emit(op, value); }, value.op());
    return names_.at(value);
  }

  OnnxBuilder::Names inputs(const Value& value) {
    OnnxBuilder::Names names;
    for (const Value& input : value.inputs()) names.push_back(name(input));
    return names;
  }

  std::string number(double value, DType dtype) { return onnx_.initializer(scalar(value, dtype)); }
  std::string to_float(const std::string& x) { return onnx_.node("Cast", {x}, {{"to", onnx_type(DType::f32)}}); }

  std::string emit(const op::Input& /*op*/, const Value& value) {
    fail("{} reads {}, which is not one of its inputs", graph_.name(), value.describe());
  }

  std::string emit(const op::Constant& /*op*/, const Value& value) { return onnx_.initializer(value); }

  std::string emit(const op::Range& op, const Value& value) {
    const auto bound = [&](const Dim& dim) {
      return dim.is_fixed() ? number(static_cast<double>(dim.fixed()), DType::i64)
                            : onnx_.node("Squeeze", {onnx_.sizes({dim})});
    };
    return onnx_.node("Range", {bound(op.start), bound(op.start + value.dim(0)), bound(1)});
  }

  std::string emit(const op::Uniform& op, const Value& value) {
    const std::string zeros = onnx_.node("ConstantOfShape", {onnx_.sizes(value.shape())});
    return onnx_.node("RandomUniformLike", {zeros}, {{"seed", static_cast<float>(op.seed)}});
  }

  std::string emit(const op::Normal& /*op*/, const Value& value) {
    onnx_.add_metadata(kNormalNoiseKey, "1");
    return onnx_.node("RandomNormalLike", {onnx_.node("ConstantOfShape", {onnx_.sizes(value.shape())})});
  }

  std::string emit(const op::RangeUpTo& /*op*/, const Value& value) {
    onnx_.define_axis(value.dim(0), name(value.input(0)));
    return emit(op::Range{}, value);
  }

  std::string emit(op::Unary op, const Value& value) {
    constexpr std::array kTypes = {"Abs",  "Atan",    "Cos", "Erf",      "Exp",  "Floor", "Log",
                                   "Relu", "Sigmoid", "Sin", "Softplus", "Sqrt", "Pow",   "Tanh"};
    OnnxBuilder::Names operands = inputs(value);
    if (op == op::Unary::square) operands.push_back(number(2, value.dtype()));
    return onnx_.node(kTypes.at(static_cast<size_t>(op)), operands);
  }

  std::string emit(op::Binary op, const Value& value) {
    constexpr std::array kTypes = {"Add", "Sub", "Mul", "Div", "Max", "Min", "Less", "And"};
    return onnx_.node(kTypes.at(static_cast<size_t>(op)), inputs(value));
  }

  std::string emit(const op::Where& /*op*/, const Value& value) { return onnx_.node("Where", inputs(value)); }
  std::string emit(const op::MatMul& /*op*/, const Value& value) { return onnx_.node("MatMul", inputs(value)); }

  std::string emit(const op::Cast& /*op*/, const Value& value) {
    return onnx_.node("Cast", inputs(value), {{"to", onnx_type(value.dtype())}});
  }

  std::string emit(const op::Reshape& /*op*/, const Value& value) {
    const Value& x = value.input(0);
    const Shape shape = reshape_pattern(value);
    return onnx_.node("Reshape", {name(x), onnx_.sizes(shape)});
  }

  std::string emit(const op::Broadcast& /*op*/, const Value& value) {
    return onnx_.node("Expand", {name(value.input(0)), onnx_.sizes(value.shape())});
  }

  std::string emit(const op::Transpose& op, const Value& value) {
    return onnx_.node("Transpose", inputs(value), {{"perm", Sizes(op.order.begin(), op.order.end())}});
  }

  std::string emit(const op::Slice& op, const Value& value) {
    const Dim end = op.start + value.dim(op.axis) * op.step;
    return onnx_.node("Slice", {name(value.input(0)), onnx_.sizes({op.start}), onnx_.sizes({end}),
                                onnx_.integers({op.axis}), onnx_.integers({op.step})});
  }

  std::string emit(const op::Concat& op, const Value& value) {
    return onnx_.node("Concat", inputs(value), {{"axis", op.axis}});
  }
  std::string emit(const op::Gather& op, const Value& value) {
    return onnx_.node("Gather", inputs(value), {{"axis", op.axis}});
  }

  std::string emit(const op::Pad& op, const Value& value) {
    Shape amounts(2 * value.shape().size());
    amounts[op.axis] = op.before;
    amounts[value.rank() + op.axis] = op.after;
    return onnx_.node("Pad", {name(value.input(0)), onnx_.sizes(amounts)},
                      {{"mode", op.mode == op::PadMode::reflect ? "reflect" : "constant"}});
  }

  std::string emit(const op::Scatter& /*op*/, const Value& value) {
    return onnx_.node("ScatterND", {name(value.input(0)), name(scatter_indices(value)), name(value.input(2))});
  }

  std::string emit(const op::Reduce& op, const Value& value) {
    constexpr std::array kTypes = {"ReduceSum", "ReduceMean", "ReduceMax"};
    const std::string type = kTypes.at(static_cast<size_t>(op.kind));
    if (op.kind == op::Reduce::Kind::sum || onnx_.opset() >= 18) {
      return onnx_.node(type, {name(value.input(0)), onnx_.integers({op.axis})});
    }
    return onnx_.node(type, inputs(value), {{"axes", Sizes{op.axis}}});
  }

  std::string emit(const op::CumulativeSum& op, const Value& value) {
    return onnx_.node("CumSum", {name(value.input(0)), number(op.axis, DType::i64)});
  }

  std::string emit(const op::ArgMax& /*op*/, const Value& value) {
    return onnx_.node("ArgMax", inputs(value), {{"axis", -1}, {"keepdims", 0}});
  }

  std::string emit(const op::Softmax& op, const Value& value) {
    return onnx_.node(op.log ? "LogSoftmax" : "Softmax", inputs(value), {{"axis", -1}});
  }

  std::string emit(const op::Conv& op, const Value& value) {
    Sizes pads = along_axes(op, &op::Window::pad_before);
    for (const op::Window& window : op.windows) pads.push_back(window.pad_after);
    const Sizes weight = fixed_sizes(value.input(1).shape());
    return onnx_.node("Conv", inputs(value),
                      {{"dilations", along_axes(op, &op::Window::dilation)},
                       {"group", op.groups},
                       {"kernel_shape", Sizes(weight.begin() + 2, weight.end())},
                       {"pads", pads},
                       {"strides", along_axes(op, &op::Window::stride)}});
  }

  // ONNX Runtime has only the layout with the frames first.
  std::string emit(const op::Lstm& /*op*/, const Value& value) {
    const auto [forwards, backwards] = lstm_weights(value);
    const Dim width = forwards.hidden.dim(1);
    const auto both = [&](Value LstmWeights::* part) { return stack({forwards.*part, backwards.*part}, 0); };
    // It adds a second bias to each.
    const Value zeros = constant(Tensor::zeros(DType::f32, fixed_sizes(forwards.bias.shape())));
    const Value bias = reshape(concat({forwards.bias, zeros, backwards.bias, zeros}, 0), {2, width * 8});
    const Value states(
        op::Foreign{"", "LSTM", {{"direction", "bidirectional"}, {"hidden_size", width.fixed()}}},
        {transpose(value.input(0), {1, 0, 2}), both(&LstmWeights::input), both(&LstmWeights::hidden), bias}, DType::f32,
        {value.dim(1), 2, value.dim(0), width});
    return name(reshape(transpose(states, {2, 0, 1, 3}), value.shape()));
  }

  std::string emit(const op::LayerNorm& op, const Value& value) {
    return onnx_.node("LayerNormalization", inputs(value), {{"axis", -1}, {"epsilon", op.epsilon}});
  }

  std::string emit(const op::LeakyRelu& op, const Value& value) {
    return emit(op::Foreign{"", "LeakyRelu", {{"alpha", op.slope}}}, value);
  }

  // MatMul wants [in, out]. Layers that share a weight share this form of it too.
  std::string transposed(const Value& weight) {
    if (!transposed_.contains(weight)) transposed_[weight] = emit_transposed(weight);
    return transposed_.at(weight);
  }

  // A runtime widens and scales a weight when it loads the file, and then transposes one that something else reads too.
  std::string emit_transposed(const Value& weight) {
    if (weight.as<op::Cast>() != nullptr) return to_float(transposed(weight.input(0)));
    if (weight.as<op::Dequantize>() != nullptr)
      return onnx_.node("Mul", {to_float(transposed(weight.input(0))), name(weight.input(1))});
    if (uses_.at(weight) == 1) return name(transpose(weight));
    return onnx_.node("Transpose", {name(weight)}, {{"perm", Sizes{1, 0}}});
  }

  // The standard pattern for activations that are quantized as they come, which ONNX Runtime fuses into one operator.
  std::string integer_product(const std::string& x, const Value& weight) {
    const Value& stored = weight.input(0);
    const OnnxBuilder::Names quantized = onnx_.node({.type = "DynamicQuantizeLinear", .inputs = {x}}, 3);
    const std::string zero_point = number(weight.as<op::Dequantize>()->zero_point, stored.dtype());
    const std::string sums = onnx_.node("MatMulInteger", {quantized[0], transposed(stored), quantized[2], zero_point});
    return onnx_.node("Mul", {to_float(sums), onnx_.node("Mul", {quantized[1], name(weight.input(1))})});
  }

  std::string emit(const op::Linear& /*op*/, const Value& value) {
    const std::string x = name(value.input(0));
    const Value& weight = value.input(1);
    const std::string product =
        is_integer_product(value) ? integer_product(x, weight) : onnx_.node("MatMul", {x, transposed(weight)});
    return value.input(2) ? onnx_.node("Add", {product, name(value.input(2))}) : product;
  }

  std::string emit(const op::Foreign& op, const Value& value) {
    std::string result = onnx_.node({op.domain, op.type, inputs(value), {}, op.attributes}, 1)[0];
    onnx_.declare(result, value);
    return result;
  }

  template <class Compound>
  std::string emit(const Compound& /*op*/, const Value& value) {
    return name(definition_of(value));
  }

  const Graph& graph_;
  std::map<Value, int> uses_;
  OnnxBuilder onnx_;
  std::map<Value, std::string> names_;
  std::map<Value, std::string> transposed_;
};

}  // namespace

OnnxModel translate_to_onnx(const Graph& graph, const OnnxOptions& options) {
  const auto keep = [&](const Value& value) {
    if (value.as<op::LayerNorm>() != nullptr) return options.fused && options.opset >= 17;
    return options.fused && (value.as<op::Linear>() != nullptr || value.as<op::Dequantize>() != nullptr ||
                             value.as<op::LeakyRelu>() != nullptr);
  };
  const Graph tuned = options.tuned ? fusion::fuse(graph, {.int8 = options.int8, .int4 = options.int4}) : graph;
  const Graph lowered = lower(tuned.rewritten(scale_each_frame), keep);
  return Translator(lowered, options.opset).run();
}

}  // namespace voxport
