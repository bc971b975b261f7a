#include "formats/coreml/translate.h"

#include <array>
#include <limits>

#include "formats/common.h"
#include "formats/coreml/builder.h"
#include "formats/coreml/fold.h"
#include "formats/coreml/shrink.h"
#include "graph/check.h"
#include "graph/compound.h"
#include "graph/lstm.h"

namespace voxport::coreml {
namespace {

// The operations that Core ML has as they are; their weights must be constants.
bool is_native(const Value& value) {
  if (value.as<op::Linear>() != nullptr || value.as<op::LayerNorm>() != nullptr) {
    return is_constant(value.input(1)) && (!value.input(2) || is_constant(value.input(2)));
  }
  return value.as<op::Gelu>() != nullptr || value.as<op::Silu>() != nullptr || value.as<op::Embedding>() != nullptr;
}

// Before the weights are quantized, which they are by rows.
Value with_coreml_gates(const Value& value, const Value& /*original*/) {
  const auto* op = value.as<op::Lstm>();
  if (op == nullptr) return value;
  const auto [forwards, backwards] = lstm_weights(value);
  return lstm(value.input(0), {with_gates(forwards, kLstmGates, kGates), with_gates(backwards, kLstmGates, kGates)},
              op->tolerance);
}

class Translator {
 public:
  explicit Translator(const Graph& graph) : graph_(graph), mil_(graph) {}

  Program run() {
    for (const Value& input : graph_.inputs()) names_[input] = legal_name(input.name());
    for (const Value& value : graph_.values()) {
      // Constants wait for their first reader, who may take them as attributes.
      if (is_constant(value)) continue;
      if (!value.name().empty() && value.as<op::Dequantize>() == nullptr) mil_.set_scope(value.name());
      name(value);
    }
    std::vector<std::string> results;
    for (const Graph::Output& output : graph_.outputs()) results.push_back(name(output.value));
    return mil_.finish(results);
  }

 private:
  using Setting = std::pair<std::string, std::string>;

  std::string name(const Value& value) {
    if (!names_.contains(value)) {
      names_[value] = std::visit([&](const auto& op) { return emit(op, value); }, value.op());
    }
    return names_.at(value);
  }

  // The value's first inputs are bound to `keys`.
  std::string add(std::string type, const Value& value, std::initializer_list<const char*> keys,
                  std::initializer_list<Setting> settings = {}) {
    Builder::Parameters parameters;
    for (const char* key : keys) {
      const std::string bound = name(value.input(parameters.size()));
      parameters[key] = {bound};
    }
    for (const auto& [key, setting] : settings) parameters[key] = {setting};
    return mil_.operation(std::move(type), std::move(parameters), value);
  }

  std::string number(double value, DType dtype) { return mil_.constant(scalar(value, dtype)); }
  std::string bias_of(const Value& layer) {
    if (layer.input(2)) return name(layer.input(2));
    return mil_.constant(constant(Tensor::zeros(layer.dtype(), {layer.input(1).dim(0).fixed()})));
  }

  std::string emit(const op::Constant& /*op*/, const Value& value) { return mil_.constant(value); }

  std::string emit(const op::Dequantize& /*op*/, const Value& value) {
    const Tensor zeros = Tensor::zeros(DType::i8, {value.dim(0).fixed()});
    return mil_.weight("constexpr_affine_dequantize",
                       {{"quantized_data", value.input(0)},
                        {"scale", value.input(1)},
                        {"zero_point", constant(zeros)},
                        {"axis", scalar(0, DType::i32)}},
                       value);
  }

  std::string emit(const op::Cast& /*op*/, const Value& value) {
    const Value& x = value.input(0);
    if (narrowed(x.dtype()) == narrowed(value.dtype())) return name(x);
    const std::string type(element_type(narrowed(value.dtype())).name);
    if (is_constant(x) && x.dtype() == DType::f16 && value.dtype() == DType::f32) {
      return mil_.weight("constexpr_cast", {{"source_val", x}, {"output_dtype", type}}, value.named(x.name()));
    }
    return add("cast", value, {"x"}, {{"dtype", mil_.text(type)}});
  }

  std::string emit(op::Unary op, const Value& value) {
    constexpr std::array kTypes = {"abs",  "atan",    "cos", "erf",      "exp",  "floor",  "log",
                                   "relu", "sigmoid", "sin", "softplus", "sqrt", "square", "tanh"};
    if (op != op::Unary::log) return add(kTypes.at(static_cast<size_t>(op)), value, {"x"});
    return add("log", value, {"x"}, {{"epsilon", number(std::numeric_limits<float>::denorm_min(), value.dtype())}});
  }

  std::string emit(op::Binary op, const Value& value) {
    constexpr std::array kTypes = {"add", "sub", "mul", "real_div", "maximum", "minimum", "less", "logical_and"};
    const bool whole = op == op::Binary::divide && !is_float(value.dtype());
    return add(whole ? "floor_div" : kTypes.at(static_cast<size_t>(op)), value, {"x", "y"});
  }

  // Apple's type inference leaves the condition out when it broadcasts.
  std::string emit(const op::Where& /*op*/, const Value& value) {
    const auto whole = [&](size_t index) { return name(broadcast(value.input(index), value.shape())); };
    return add("select", value, {}, {{"cond", whole(0)}, {"a", whole(1)}, {"b", whole(2)}});
  }

  std::string emit(const op::Silu& /*op*/, const Value& value) { return add("silu", value, {"x"}); }
  std::string emit(const op::Gelu& /*op*/, const Value& value) {
    return add("gelu", value, {"x"}, {{"mode", mil_.text("EXACT")}});
  }

  std::string emit(const op::MatMul& /*op*/, const Value& value) {
    return add("matmul", value, {"x", "y"}, {{"transpose_x", mil_.flags(false)}, {"transpose_y", mil_.flags(false)}});
  }

  std::string emit(const op::Reshape& /*op*/, const Value& value) {
    return add("reshape", value, {"x"}, {{"shape", mil_.integers(fixed_sizes(value.shape()))}});
  }

  std::string emit(const op::Broadcast& /*op*/, const Value& value) {
    Value x = value.input(0);
    while (x.rank() < value.rank()) x = unsqueeze(x, 0);
    Sizes repeats;
    for (int axis = 0; axis < x.rank(); ++axis) repeats.push_back(value.dim(axis).fixed() / x.dim(axis).fixed());
    return add("tile", value, {}, {{"x", name(x)}, {"reps", mil_.integers(repeats)}});
  }

  std::string emit(const op::Transpose& op, const Value& value) {
    return add("transpose", value, {"x"}, {{"perm", mil_.integers({op.order.begin(), op.order.end()})}});
  }

  std::string emit(const op::Slice& op, const Value& value) {
    Sizes begin(value.rank(), 0);
    Sizes end = fixed_sizes(value.shape());
    Sizes stride(value.rank(), 1);
    begin[op.axis] = op.start.fixed();
    end[op.axis] = begin[op.axis] + ((end[op.axis] - 1) * op.step) + 1;
    stride[op.axis] = op.step;
    const std::string none = mil_.flags(false, {value.rank()});
    return add("slice_by_index", value, {"x"},
               {{"begin", mil_.integers(begin)},
                {"end", mil_.integers(end)},
                {"stride", mil_.integers(stride)},
                {"begin_mask", none},
                {"end_mask", none},
                {"squeeze_mask", none}});
  }

  std::string emit(const op::Concat& op, const Value& value) {
    Builder::Parameters parameters = {{"axis", {mil_.integer(op.axis)}}, {"interleave", {mil_.flags(false)}}};
    for (const Value& part : value.inputs()) parameters["values"].push_back(name(part));
    return mil_.operation("concat", std::move(parameters), value);
  }

  std::string emit(const op::Pad& op, const Value& value) {
    const bool reflect = op.mode == op::PadMode::reflect;
    check(is_float(value.dtype()) && (!reflect || op.axis >= value.rank() - 2),
          "Core ML pads only floats, and reflects only on the last two axes", {value.input(0)});
    // Before and after, for each axis from this one to the last.
    Sizes amounts(2 * (value.shape().size() - op.axis));
    amounts[0] = op.before.fixed();
    amounts[1] = op.after.fixed();
    return add("pad", value, {"x"},
               {{"pad", mil_.integers(amounts)},
                {"mode", mil_.text(reflect ? "reflect" : "constant")},
                {"constant_val", number(0, value.dtype())}});
  }

  std::string emit(const op::Gather& op, const Value& value) {
    return add(
        "gather", value, {"x", "indices"},
        {{"axis", mil_.integer(op.axis)}, {"batch_dims", mil_.integer(0)}, {"validate_indices", mil_.flags(false)}});
  }
  std::string emit(const op::Embedding& /*op*/, const Value& value) {
    return name(gather(value.input(1), 0, value.input(0)));
  }

  // A product with a matrix of ones and zeros puts each row in its place.
  std::string emit(const op::Scatter& /*op*/, const Value& value) {
    const Value& cache = value.input(0);
    const Value places = table(cache.dim(1).fixed(), 1, [](int64_t row, int64_t) { return static_cast<double>(row); });
    const Value hit = less(abs(cast(unsqueeze(value.input(1), 1), DType::f32) - places), 0.5);
    const Value ones = cast(hit, cache.dtype());
    return name(where(less(0, sum(ones, -1)), matmul(ones, value.input(2)), cache));
  }

  std::string emit(const op::Reduce& op, const Value& value) {
    constexpr std::array kTypes = {"reduce_sum", "reduce_mean", "reduce_max"};
    return add(kTypes.at(static_cast<size_t>(op.kind)), value, {"x"},
               {{"axes", mil_.integers({op.axis})}, {"keep_dims", mil_.flags(true)}});
  }

  std::string emit(const op::ArgMax& /*op*/, const Value& value) {
    return add("reduce_argmax", value, {"x"},
               {{"axis", mil_.integer(-1)}, {"keep_dims", mil_.flags(false)}, {"output_dtype", mil_.text("int32")}});
  }

  std::string emit(const op::Softmax& op, const Value& value) {
    if (!op.log) return add("softmax", value, {"x"}, {{"axis", mil_.integer(-1)}});
    const Value shifted = value.input(0) - max(value.input(0), -1);
    return name(shifted - log(sum(exp(shifted), -1)));
  }

  std::string emit(const op::Conv& op, const Value& value) {
    Sizes pads;
    for (const op::Window& window : op.windows) pads.insert(pads.end(), {window.pad_before, window.pad_after});
    return add("conv", value, {"x", "weight"},
               {{"bias", bias_of(value)},
                {"strides", mil_.integers(along_axes(op, &op::Window::stride))},
                {"pad_type", mil_.text("custom")},
                {"pad", mil_.integers(pads)},
                {"dilations", mil_.integers(along_axes(op, &op::Window::dilation))},
                {"groups", mil_.integer(op.groups)}});
  }

  // Core ML has the frames first.
  std::string emit(const op::Lstm& /*op*/, const Value& value) {
    const Value zeros = constant(Tensor::zeros(value.dtype(), {value.dim(0).fixed(), value.dim(2).fixed()}));
    Builder::Parameters parameters = {{"x", {name(transpose(value.input(0), {1, 0, 2}))}},
                                      {"initial_h", {name(zeros)}},
                                      {"initial_c", {name(zeros)}},
                                      {"direction", {mil_.text("bidirectional")}},
                                      {"output_sequence", {mil_.flags(true)}},
                                      {"recurrent_activation", {mil_.text("sigmoid")}},
                                      {"cell_activation", {mil_.text("tanh")}},
                                      {"activation", {mil_.text("tanh")}}};
    size_t input = 1;
    for (const char* key : {"weight_ih", "weight_hh", "bias", "weight_ih_back", "weight_hh_back", "bias_back"})
      parameters[key] = {name(value.input(input++))};
    const Value states = voxport::input("states", value.dtype(), transpose(value, {1, 0, 2}).shape());
    names_[states] = mil_.operation("lstm", std::move(parameters), states, {zeros, zeros});
    return name(transpose(states, {1, 0, 2}));
  }

  std::string emit(const op::Linear& op, const Value& value) {
    if (value.rank() <= 3) return add("linear", value, {"x", "weight"}, {{"bias", bias_of(value)}});
    const Value& x = value.input(0);
    const Value rows = reshape(x, {element_count(fixed_sizes(x.shape_with(-1, 1))), x.dim(-1)});
    const Value product(op, {rows, value.input(1), value.input(2)}, value.dtype(), rows.shape_with(1, value.dim(-1)));
    return name(reshape(product, value.shape()));
  }

  std::string emit(const op::LayerNorm& op, const Value& value) {
    return add("layer_norm", value, {"x", "gamma", "beta"},
               {{"axes", mil_.integers({-1})}, {"epsilon", number(op.epsilon, value.dtype())}});
  }

  // An undeclared input, noise, or another format's own operator.
  template <class Other>
  std::string emit(const Other& /*op*/, const Value& value) {
    fail("no operation of Core ML makes {}", value.describe());
  }

  const Graph& graph_;
  Builder mil_;
  std::map<Value, std::string> names_;
};

}  // namespace

Program translate(const Graph& graph, Precision precision, const Monitor& monitor) {
  for (const Value& input : graph.inputs()) {
    check(std::ranges::all_of(input.shape(), &Dim::is_fixed), "Core ML needs fixed shapes", {input});
  }
  const Graph simple = fold_constants(lower(graph, is_native)).rewritten(with_coreml_gates);
  const Graph shrunk = precision == Precision::fp32 ? simple : shrink(simple, precision, monitor);
  return Translator(shrunk).run();
}

}  // namespace voxport::coreml
