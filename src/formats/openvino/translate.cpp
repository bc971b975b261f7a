#include "formats/openvino/translate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "formats/common.h"
#include "formats/openvino/compress.h"
#include "formats/openvino/shape_arithmetic.h"
#include "formats/openvino/variables.h"
#include "graph/compound.h"
#include "graph/lstm.h"

namespace voxport {
namespace {

using Port = Ir::Port;

class Translator {
 public:
  explicit Translator(const Graph& graph)
      : name_(graph.name()), keeps_fp32_(graph.keeps_fp32()), graph_(with_variables(graph)), ir_(graph.name()) {}

  Ir run() {
    for (const Value& input : graph_.inputs) ports_[input] = ir_.add_input(ir_type(input), input.name());
    for (const Value& value : graph_.values) {
      // Weights wait for their first reader, who may want them in another shape.
      if (is_constant(value)) continue;
      if (!value.name().empty()) scope_ = value.name();
      port(value);
    }
    for (const auto& [name, value] : graph_.outputs) {
      Port result = port(value);
      // An output goes by the name of its tensor, so it needs a tensor of its own.
      if (!result.attribute("names").empty() || is_constant(value)) result = convert(result, value);
      ir_.add_output(result, name);
    }
    for (const Value& assignment : graph_.assignments) port(assignment);
    ir_.set_metadata(graph_.metadata);
    return std::move(ir_);
  }

 private:
  Port port(const Value& value) {
    if (!ports_.contains(value))
      ports_[value] = std::visit([&](const auto& op) { return emit(op, value); }, value.op());
    return ports_.at(value);
  }

  std::vector<Port> inputs(const Value& value) {
    std::vector<Port> ports;
    for (const Value& input : value.inputs()) ports.push_back(port(input));
    return ports;
  }

  // A layer whose result is like `value`.
  Port add(const Value& value, const Ir::Operation& operation) { return ir_.add(operation, {ir_type(value)}, scope_); }

  Port convert(Port x, const Value& value) {
    return add(value, {"Convert", 1, {x}, {{"destination_type", std::string(ir_element(value.dtype()))}}});
  }

  Port elementwise(const Value& value, const char* type, std::vector<Port> operands) {
    return add(value, {type, 1, std::move(operands), {{"auto_broadcast", "numpy"}}});
  }

  Port integer(int64_t number) { return port(scalar(static_cast<double>(number), DType::i64)); }
  Port integers(const Sizes& numbers) { return port(constant(Tensor::of(numbers))); }
  Port sizes(const Shape& shape) { return port(arithmetic_.sizes(shape)); }

  Port emit(const op::Input& /*op*/, const Value& value) {
    fail("{} reads {}, which is not one of its inputs", name_, value.describe());
  }

  Port emit(const op::Constant& /*op*/, const Value& value) {
    if (!value.name().empty()) return ir_.add_constant(value, ir_type(value), value.name());
    if (element_count(fixed_sizes(value.shape())) > 16)
      return ir_.add_constant(value, ir_type(value), scope_ + "/constant");
    Port& shared = small_constants_[value.describe() + std::string(make_tensor(value).bytes())];
    if (shared.empty()) shared = ir_.add_constant(value, ir_type(value), "constant");
    return shared;
  }

  Port emit(const op::Range& op, const Value& value) {
    if (value.dim(0) == 1) return sizes({op.start});
    const auto bound = [&](const Dim& dim) { return port(squeeze(arithmetic_.size(dim), 0)); };
    return add(value,
               {"Range", 4, {bound(op.start), bound(op.start + value.dim(0)), integer(1)}, {{"output_type", "i64"}}});
  }

  Port emit(const op::Uniform& op, const Value& value) {
    return add(value, {"RandomUniform",
                       8,
                       {sizes(value.shape()), port(scalar(0, DType::f32)), port(scalar(1, DType::f32))},
                       {{"output_type", "f32"}, {"op_seed", fmt("{}", op.seed)}, {"global_seed", fmt("{}", op.seed)}}});
  }

  Port emit(op::Unary op, const Value& value) {
    if (op == op::Unary::square) return port(value.input(0) * value.input(0));
    constexpr std::array kTypes = {"Abs",  "Atan",    "Cos", "Erf",      "Exp",  "Floor", "Log",
                                   "ReLU", "Sigmoid", "Sin", "SoftPlus", "Sqrt", "",      "Tanh"};
    return add(value, {kTypes.at(static_cast<size_t>(op)), op == op::Unary::softplus ? 4 : 1, inputs(value)});
  }

  Port emit(op::Binary op, const Value& value) {
    constexpr std::array kTypes = {"Add", "Subtract", "Multiply", "Divide", "Maximum", "Minimum", "Less", "LogicalAnd"};
    return elementwise(value, kTypes.at(static_cast<size_t>(op)), inputs(value));
  }

  Port emit(const op::Where& /*op*/, const Value& value) { return elementwise(value, "Select", inputs(value)); }
  Port emit(const op::Cast& /*op*/, const Value& value) { return convert(port(value.input(0)), value); }

  Port tolerating(Precision lowest, Port result) const {
    declare_tolerance(result, keeps_fp32_ ? Precision::fp32 : lowest);
    return result;
  }

  Port emit(const op::MatMul& /*op*/, const Value& value) {
    return tolerating(Precision::fp32,
                      add(value, {"MatMul", 1, inputs(value), {{"transpose_a", "false"}, {"transpose_b", "false"}}}));
  }

  Port emit(const op::Reshape& /*op*/, const Value& value) {
    const Value& x = value.input(0);
    const Shape shape = reshape_pattern(value);
    return add(value, {"Reshape", 1, {port(x), sizes(shape)}, {{"special_zero", "true"}}});
  }

  Port emit(const op::Broadcast& /*op*/, const Value& value) {
    return add(value, {"Broadcast", 3, {port(value.input(0)), sizes(value.shape())}, {{"mode", "bidirectional"}}});
  }

  Port emit(const op::Transpose& op, const Value& value) {
    return add(value, {"Transpose", 1, {port(value.input(0)), integers(Sizes(op.order.begin(), op.order.end()))}});
  }

  Port emit(const op::Slice& op, const Value& value) {
    const Dim end = op.start + value.dim(op.axis) * op.step;
    return add(value,
               {"Slice",
                8,
                {port(value.input(0)), sizes({op.start}), sizes({end}), integers({op.step}), integers({op.axis})}});
  }

  Port emit(const op::Concat& op, const Value& value) {
    return add(value, {"Concat", 1, inputs(value), {{"axis", fmt("{}", op.axis)}}});
  }

  Port emit(const op::Pad& op, const Value& value) {
    Shape before(value.shape().size());
    Shape after = before;
    before[op.axis] = op.before;
    after[op.axis] = op.after;
    return add(value, {"Pad",
                       12,
                       {port(value.input(0)), sizes(before), sizes(after)},
                       {{"pad_mode", op.mode == op::PadMode::reflect ? "reflect" : "constant"}}});
  }

  Port lookup(const Value& value, const Value& table, int axis, const Value& indices, Precision lowest) {
    return tolerating(lowest,
                      add(value, {"Gather", 8, {port(table), port(indices), integer(axis)}, {{"batch_dims", "0"}}}));
  }
  Port emit(const op::Gather& op, const Value& value) {
    return lookup(value, value.input(0), op.axis, value.input(1), Precision::fp32);
  }
  Port emit(const op::Embedding& op, const Value& value) {
    return lookup(value, value.input(1), 0, value.input(0), op.tolerance.lowest);
  }

  Port emit(const op::Scatter& /*op*/, const Value& value) {
    return add(value,
               {"ScatterNDUpdate", 4, {port(value.input(0)), port(scatter_indices(value)), port(value.input(2))}});
  }

  Port emit(const op::Reduce& op, const Value& value) {
    constexpr std::array kTypes = {"ReduceSum", "ReduceMean", "ReduceMax"};
    return add(value, {kTypes.at(static_cast<size_t>(op.kind)),
                       1,
                       {port(value.input(0)), integers({op.axis})},
                       {{"keep_dims", "true"}}});
  }

  Port emit(const op::CumulativeSum& op, const Value& value) {
    return add(value,
               {"CumSum", 3, {port(value.input(0)), integer(op.axis)}, {{"exclusive", "false"}, {"reverse", "false"}}});
  }

  Port emit(const op::ArgMax& /*op*/, const Value& value) {
    const Value best = max(value.input(0), -1);
    const Value index = cast(best, DType::i64);
    const Ir::Attributes attributes = {
        {"axis", "-1"}, {"mode", "max"}, {"sort", "value"}, {"index_element_type", "i64"}, {"stable", "true"}};
    ports_[index] =
        ir_.add({"TopK", 11, {port(value.input(0)), integer(1)}, attributes}, {ir_type(best), ir_type(index)}, scope_)
            .next_sibling();
    return port(squeeze(index, -1));
  }

  Port emit(const op::Softmax& op, const Value& value) {
    return add(value, {op.log ? "LogSoftmax" : "SoftMax", op.log ? 5 : 8, inputs(value), {{"axis", "-1"}}});
  }

  static Ir::Attributes window_attributes(const op::Conv& op) {
    const auto list = [&](int64_t op::Window::* setting) { return join(along_axes(op, setting), ","); };
    return {{"strides", list(&op::Window::stride)},
            {"dilations", list(&op::Window::dilation)},
            {"pads_begin", list(&op::Window::pad_before)},
            {"pads_end", list(&op::Window::pad_after)},
            {"auto_pad", "explicit"}};
  }

  // The third input of a convolution, if it has one.
  Port with_channel_bias(Port x, const Value& value) {
    if (!value.input(2)) return x;
    Shape shape(value.rank(), 1);
    shape[1] = value.dim(1);
    return elementwise(value, "Add", {x, port(reshape(value.input(2), shape))});
  }

  // A weight that may be integers is stored as rows, as `compress` wants it, and gets its shape when it is loaded.
  Port weight_port(const Value& weight, const Shape& shape, const Tolerance& tolerance) {
    const Value shaped = reshape(weight, shape);
    if (!tolerance.widened) return port(shaped);
    const Value rows = reshape(weight, {weight.dim(0), element_count(fixed_sizes(weight.shape_with(0, 1)))});
    return tolerating(tolerance.lowest,
                      add(shaped, {"Reshape", 1, {port(rows), sizes(shape)}, {{"special_zero", "false"}}}));
  }

  Port emit(const op::Conv& op, const Value& value) {
    Shape shape = value.input(1).shape_with(0, value.dim(1) / op.groups);
    if (op.groups > 1) shape.insert(shape.begin(), op.groups);
    const Port result = add(value, {op.groups > 1 ? "GroupConvolution" : "Convolution",
                                    1,
                                    {port(value.input(0)), weight_port(value.input(1), shape, op.tolerance)},
                                    window_attributes(op)});
    return with_channel_bias(tolerating(op.tolerance.lowest, result), value);
  }

  Port emit(const op::Lstm& op, const Value& value) {
    std::array<LstmWeights, 2> directions = lstm_weights(value);
    for (LstmWeights& weights : directions) weights = with_gates(weights, kLstmGates, "fico");
    const Value& x = value.input(0);
    const Dim width = directions[0].hidden.dim(1);
    const auto both = [&](Value LstmWeights::* part) {
      const Value rows = concat({directions[0].*part, directions[1].*part}, 0);
      return weight_port(rows, {2, width * 4, rows.dim(1)}, op.tolerance);
    };
    const Value zeros = broadcast(scalar(0, DType::f32), {x.dim(0), 2, width});
    const Value states = broadcast(scalar(0, DType::f32), {x.dim(0), 2, x.dim(1), width});
    const Ir::Operation operation = {
        "LSTMSequence",
        5,
        {port(x), port(zeros), port(zeros), port(broadcast(arithmetic_.size(x.dim(1)), {x.dim(0)})),
         both(&LstmWeights::input), both(&LstmWeights::hidden),
         port(stack({directions[0].bias, directions[1].bias}, 0))},
        {{"direction", "bidirectional"},
         {"hidden_size", width.text()},
         {"activations", "sigmoid,tanh,tanh"},
         {"activations_alpha", ""},
         {"activations_beta", ""},
         {"clip", "0"}}};
    ports_[states] = ir_.add(operation, {ir_type(states), ir_type(zeros), ir_type(zeros)}, scope_);
    return port(merge_heads(states));
  }

  Port emit(const op::Linear& op, const Value& value) {
    const Port product = add(value, {"MatMul",
                                     1,
                                     {port(value.input(0)), port(value.input(1))},
                                     {{"transpose_a", "false"}, {"transpose_b", "true"}}});
    tolerating(op.tolerance.lowest, product);
    return value.input(2) ? elementwise(value, "Add", {product, port(value.input(2))}) : product;
  }

  Port emit(const op::LayerNorm& op, const Value& value) {
    const Port normal =
        add(value, {"MVN",
                    6,
                    {port(value.input(0)), integers({value.rank() - 1})},
                    {{"eps", fmt("{}", op.epsilon)}, {"normalize_variance", "true"}, {"eps_mode", "INSIDE_SQRT"}}});
    return elementwise(value, "Add",
                       {elementwise(value, "Multiply", {normal, port(value.input(1))}), port(value.input(2))});
  }

  Port emit(const op::Gelu& /*op*/, const Value& value) {
    return add(value, {"Gelu", 7, inputs(value), {{"approximation_mode", "ERF"}}});
  }
  Port emit(const op::Silu& /*op*/, const Value& value) { return add(value, {"Swish", 4, inputs(value)}); }

  Port emit(const op::Attention& op, const Value& value) {
    auto [query, keys, values, offsets] = head_operands(value);
    if (const Value& bias = value.input(4)) offsets = offsets ? bias + offsets : bias;
    // The operation's own scale can be given only together with a mask. A scale of 1 is worth giving, as it costs
    // nothing.
    const bool gives_scale = op.scale == 1 && offsets;
    const float usual_scale = 1 / std::sqrt(static_cast<float>(query.dim(3).fixed()));
    if (op.scale != usual_scale && !gives_scale)
      query = split_heads(value.input(0) * (op.scale / usual_scale), op.heads);
    std::vector<Value> operands = {query, keys, values};
    if (offsets) operands.push_back(offsets);
    if (gives_scale) operands.push_back(scalar(1, DType::f32));
    const op::Foreign fused{"13", "ScaledDotProductAttention", {{"causal", "false"}}};
    return port(merge_heads({fused, operands, DType::f32, query.shape()}));
  }

  // The domain is the number of the opset, and the attributes are text.
  Port emit(const op::Foreign& op, const Value& value) {
    const std::optional<int64_t> opset = parse_integer(op.domain);
    require(opset.has_value(), "OpenVINO has no operation {}.{}", op.domain, op.type);
    Ir::Operation operation{op.type, static_cast<int>(*opset), inputs(value)};
    for (const auto& [name, text] : op.attributes) operation.attributes.emplace_back(name, std::get<std::string>(text));
    return add(value, operation);
  }

  template <class Compound>
  Port emit(const Compound& /*op*/, const Value& value) {
    const Value definition = definition_of(value);
    require(static_cast<bool>(definition), "the operation that makes {} has no form in OpenVINO", value.describe());
    return port(definition);
  }

  std::string name_;
  bool keeps_fp32_;
  StatefulGraph graph_;
  ShapeArithmetic arithmetic_{name_, graph_.inputs, graph_.axes};
  Ir ir_;
  std::string scope_;
  std::map<Value, Port> ports_;
  std::map<std::string, Port> small_constants_;
};

}  // namespace

Ir translate_to_openvino(const Graph& graph) { return Translator(graph).run(); }

}  // namespace voxport
