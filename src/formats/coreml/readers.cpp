#include "formats/coreml/readers.h"

#include <algorithm>

#include "graph/check.h"
#include "graph/compound.h"
#include "graph/lstm.h"

namespace voxport::coreml {
namespace {

// Functions that take several arguments read them in order, so that the same fault always gives the same error.

template <op::Unary Kind>
Value read_unary(Arguments& a) {
  return unary(Kind, a.floats("x"));
}

template <op::Binary Kind>
Value read_binary(Arguments& a) {
  const Value x = a.tensor("x");
  check((x.dtype() == DType::boolean) == (Kind == op::Binary::logical_and), "x has the wrong type", {x});
  return binary(Kind, x, a.tensor("y"));
}

// Ours rounds towards zero, which is the same for the lengths that we divide.
template <bool Floats>
Value read_division(Arguments& a) {
  const Value quotient = read_binary<op::Binary::divide>(a);
  check(is_float(quotient.dtype()) == Floats, "x has the wrong type", {quotient.input(0)});
  return quotient;
}

template <Value (*Reduce)(const Value&, int)>
Value read_reduction(Arguments& a) {
  a.expect_flags("keep_dims", true);
  const Value x = a.tensor("x");
  check(x.dtype() != DType::boolean, "x has the wrong type", {x});
  return Reduce(x, static_cast<int>(a.integers("axes", 1, -kMaxRank)[0]));
}

Value read_dequantize(Arguments& a) {
  a.expect_integer("axis", 0);
  const Value bytes = a.stored("quantized_data");
  const Value zero_point = a.stored("zero_point");
  const Value scale = a.weight("scale");
  check(bytes.dtype() == DType::i8 && zero_point.dtype() == DType::i8 && scale.shape() == Shape{bytes.dim(0)} &&
            zero_point.shape() == scale.shape(),
        "expected i8 weights with a scale and a zero point for each row", {bytes, scale, zero_point});
  const auto make = [bytes, zero_point, scale] {
    Tensor weights = make_tensor(bytes).to(DType::f32);
    const Tensor zeros = make_tensor(zero_point).to(DType::f32);
    const Tensor steps = make_tensor(scale);
    for (int64_t row = 0; row < weights.size(0); ++row) {
      const float zero = zeros.values<float>()[row];
      const float step = steps.values<float>()[row];
      const std::span<float> values = weights.row(row).values<float>();
      for (float& weight : values) weight = (weight - zero) * step;
    }
    return weights;
  };
  return constant(DType::f32, fixed_sizes(bytes.shape()), make, bytes.name());
}

Value read_stored_half(Arguments& a) {
  a.expect("output_dtype", "fp32");
  const Value source = a.stored("source_val");
  check(source.dtype() == DType::f16, "source_val must be f16", {source});
  return cast(source, DType::f32);
}

Value read_cast(Arguments& a) {
  const std::string name = a.text("dtype");
  const auto type = std::ranges::find(element_types(), name, &ElementType::name);
  require(type != element_types().end(), "a cast to '{}' is not supported", name);
  return cast(a.stored("x"), type->dtype);
}

Value read_log(Arguments& a) {
  const Value x = a.floats("x");
  return log(x + a.number("epsilon"));
}

Value read_gelu(Arguments& a) {
  a.expect("mode", "EXACT");
  return gelu(a.floats("x"));
}

Value read_select(Arguments& a) {
  const Value condition = a.tensor("cond");
  const Value if_true = a.tensor("a");
  const Value if_false = a.tensor("b");
  check(if_true.shape() == condition.shape() && if_false.shape() == condition.shape(), "its operands need one shape",
        {condition, if_true, if_false});
  return where(condition, if_true, if_false);
}

Value read_matmul(Arguments& a) {
  a.expect_flags("transpose_x", false);
  a.expect_flags("transpose_y", false);
  const Value x = a.floats("x");
  return matmul(x, a.floats("y"));
}

Value read_reshape(Arguments& a) {
  const Value x = a.tensor("x");
  const Sizes sizes = a.integers("shape");
  element_count(sizes);
  return reshape(x, shape_of(sizes));
}

Value read_tile(Arguments& a) {
  const Value x = a.tensor("x");
  Shape shape = shape_of(a.integers("reps", x.rank(), 1));
  for (int axis = 0; axis < x.rank(); ++axis) shape[axis] = shape[axis] * x.dim(axis);
  return broadcast(x, shape);
}

Value read_transpose(Arguments& a) {
  const Value x = a.tensor("x");
  const Sizes order = a.integers("perm", x.rank(), 0);
  return transpose(x, {order.begin(), order.end()});
}

Value read_slice(Arguments& a) {
  Value x = a.tensor("x");
  const Sizes begin = a.integers("begin", x.rank(), 0);
  const Sizes end = a.integers("end", x.rank(), 1);
  const Sizes stride = a.integers("stride", x.rank(), 1);
  for (const char* mask : {"begin_mask", "end_mask", "squeeze_mask"}) a.expect_flags(mask, false, {x.rank()});
  for (int axis = 0; axis < x.rank(); ++axis) {
    x = slice(x, axis, begin[axis], (end[axis] - begin[axis] + stride[axis] - 1) / stride[axis], stride[axis]);
  }
  return x;
}

Value read_concat(Arguments& a) {
  a.expect_flags("interleave", false);
  const std::vector<Value> parts = a.tensors("values");
  return concat(parts, a.integer("axis"));
}

Value read_pad(Arguments& a) {
  Value x = a.floats("x");
  const bool reflect = a.text("mode") == "reflect";
  if (!reflect) a.expect("mode", "constant");
  require(a.number("constant_val") == 0, "only 0 is supported for constant_val");
  const auto axes = static_cast<int>(a.integers("pad").size() / 2);
  require(!reflect || axes <= 2, "Core ML reflects only on the last two axes");
  const Sizes amounts = a.integers("pad", int64_t{2} * axes, 0);
  for (size_t i = 0; i < amounts.size(); i += 2) {
    x = pad(x, static_cast<int>(i / 2) - axes, amounts[i], amounts[i + 1],
            reflect ? op::PadMode::reflect : op::PadMode::zeros);
  }
  return x;
}

Value read_gather(Arguments& a) {
  a.expect_integer("batch_dims", 0);
  a.expect_flags("validate_indices", false);
  const Value x = a.tensor("x");
  check(x.dtype() != DType::boolean, "x has the wrong type", {x});
  const Value indices = a.tensor("indices");
  return gather(x, a.integer("axis"), indices);
}

Value read_argmax(Arguments& a) {
  a.expect_integer("axis", -1);
  a.expect_flags("keep_dims", false);
  a.expect("output_dtype", "int32");
  return cast(argmax(a.floats("x")), DType::i32);
}

Value read_softmax(Arguments& a) {
  a.expect_integer("axis", -1);
  return softmax(a.floats("x"));
}

Value read_conv(Arguments& a) {
  a.expect("pad_type", "custom");
  const Value x = a.floats("x");
  const int64_t axes = x.rank() - 2;
  const Sizes strides = a.integers("strides", axes, 1);
  const Sizes pads = a.integers("pad", 2 * axes, 0);
  const Sizes dilations = a.integers("dilations", axes, 1);
  std::vector<op::Window> windows;
  windows.reserve(axes);
  for (int64_t i = 0; i < axes; ++i) windows.push_back({strides[i], pads[2 * i], pads[(2 * i) + 1], dilations[i]});
  const Value weight = a.floats("weight");
  const Value bias = a.floats("bias");
  return conv(x, weight, bias, std::move(windows), a.integer("groups"));
}

Value read_linear(Arguments& a) {
  const Value x = a.floats("x");
  check(x.rank() <= 3, "x may have at most three axes", {x});
  const Value weight = a.weight("weight");
  return linear(x, weight, a.weight("bias"));
}

Value read_lstm(Arguments& a) {
  a.expect("direction", "bidirectional");
  a.expect_flags("output_sequence", true);
  a.expect("recurrent_activation", "sigmoid");
  for (const char* key : {"cell_activation", "activation"}) a.expect(key, "tanh");
  const Value x = transpose(a.floats("x"), {1, 0, 2});
  const auto direction = [&](const std::string& suffix) {
    return with_gates({a.weight("weight_ih" + suffix), a.weight("weight_hh" + suffix), a.weight("bias" + suffix)},
                      kGates, kLstmGates);
  };
  const Value states = lstm(x, {direction(""), direction("_back")});
  for (const char* key : {"initial_h", "initial_c"}) {
    const Value first = a.weight(key);
    check(first.shape() == Shape{x.dim(0), states.dim(2)}, "a state does not fit the weights", {first, states});
    const Tensor values = make_tensor(first);
    require(std::ranges::count(values.values<float>(), 0.0F) == values.count(), "only zeros are supported for {}", key);
  }
  return transpose(states, {1, 0, 2});
}

Value read_layer_norm(Arguments& a) {
  require(a.integers("axes") == Sizes{-1}, "only [-1] is supported for axes");
  const Value x = a.floats("x");
  const Value gain = a.weight("gamma");
  const Value bias = a.weight("beta");
  return layer_norm(x, gain, bias, a.number("epsilon"));
}

}  // namespace

Reader reader_of(const std::string& type) {
  static const std::map<std::string_view, Reader> readers = {
      {"abs", read_unary<op::Unary::abs>},
      {"add", read_binary<op::Binary::add>},
      {"cast", read_cast},
      {"concat", read_concat},
      {"constexpr_affine_dequantize", read_dequantize},
      {"constexpr_cast", read_stored_half},
      {"conv", read_conv},
      {"cos", read_unary<op::Unary::cos>},
      {"erf", read_unary<op::Unary::erf>},
      {"exp", read_unary<op::Unary::exp>},
      {"floor_div", read_division<false>},
      {"gather", read_gather},
      {"gelu", read_gelu},
      {"identity", [](Arguments& a) { return a.stored("x"); }},
      {"layer_norm", read_layer_norm},
      {"less", read_binary<op::Binary::less>},
      {"linear", read_linear},
      {"log", read_log},
      {"logical_and", read_binary<op::Binary::logical_and>},
      {"lstm", read_lstm},
      {"matmul", read_matmul},
      {"maximum", read_binary<op::Binary::maximum>},
      {"minimum", read_binary<op::Binary::minimum>},
      {"mul", read_binary<op::Binary::multiply>},
      {"pad", read_pad},
      {"real_div", read_division<true>},
      {"reduce_argmax", read_argmax},
      {"reduce_max", read_reduction<max>},
      {"reduce_mean", read_reduction<mean>},
      {"reduce_sum", read_reduction<sum>},
      {"relu", read_unary<op::Unary::relu>},
      {"reshape", read_reshape},
      {"select", read_select},
      {"sigmoid", read_unary<op::Unary::sigmoid>},
      {"silu", [](Arguments& a) { return silu(a.floats("x")); }},
      {"sin", read_unary<op::Unary::sin>},
      {"slice_by_index", read_slice},
      {"softmax", read_softmax},
      {"softplus", read_unary<op::Unary::softplus>},
      {"sqrt", read_unary<op::Unary::sqrt>},
      {"square", read_unary<op::Unary::square>},
      {"sub", read_binary<op::Binary::subtract>},
      {"tanh", read_unary<op::Unary::tanh>},
      {"tile", read_tile},
      {"transpose", read_transpose},
  };
  const auto found = readers.find(type);
  require(found != readers.end(),
          "this type of operation is unknown; only the packages that voxport writes can be read");
  return found->second;
}

}  // namespace voxport::coreml
