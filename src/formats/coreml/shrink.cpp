#include "formats/coreml/shrink.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/common.h"
#include "formats/coreml/bounds.h"
#include "graph/ops.h"
#include "graph/quantize.h"

namespace voxport::coreml {
namespace {

// Below fp16's 65504, with room for what rounding adds.
constexpr double kLargestHalf = 60000;
// Dividing must leave a layer's largest weight above this, or the smaller ones would fall among the subnormals.
constexpr double kSmallestPeak = 0x1p-8;

// Null unless the value's second input is a weight.
const Tolerance* tolerance_of(const Value& value) {
  if (value.inputs().size() < 2 || !is_constant(value.input(1))) return nullptr;
  if (const auto* op = value.as<op::Linear>()) return &op->tolerance;
  if (const auto* op = value.as<op::Conv>()) return &op->tolerance;
  if (const auto* op = value.as<op::Embedding>()) return &op->tolerance;
  return nullptr;
}

Value divided(const Value& weight, double divisor) {
  if (divisor == 1) return weight;
  const auto make = [weight, factor = static_cast<float>(1 / divisor)] {
    const Tensor source = make_tensor(weight);
    Tensor result = Tensor::uninitialized(DType::f32, source.sizes());
    std::ranges::transform(source.values<float>(), result.values<float>().begin(), [&](float w) { return w * factor; });
    return result;
  };
  return constant(DType::f32, fixed_sizes(weight.shape()), make, weight.name());
}

// Each fp16 operation is followed by a cast to f32, which its fp16 readers look through.
bool is_widened(const Value& value) { return value.as<op::Cast>() != nullptr && value.input(0).dtype() == DType::f16; }

class Shrinker {
 public:
  Shrinker(const Graph& graph, Precision precision) : precision_(precision) {
    for (const Value& value : graph.values()) {
      if (value.as<op::LayerNorm>() != nullptr) normalised_.insert(value.input(0));
      const bool from_signal =
          std::ranges::any_of(value.inputs(), [&](const Value& x) { return signals_.contains(x); });
      const bool starts_signal = value.as<op::Input>() != nullptr || tolerance_of(value) != nullptr;
      if (value.dtype() == DType::f32 && (from_signal || starts_signal)) signals_.insert(value);
    }
  }

  Value rewrite(const Value& value, const Value& original) {
    if (value.dtype() != DType::f32 || value.inputs().empty()) return value;
    if (const Tolerance* tolerance = tolerance_of(original)) return layer(value, original, *tolerance);
    if (const auto* op = value.as<op::Lstm>()) return recurrent_layer(value, op->tolerance);
    const bool result_fits = fits(original);
    if (!result_fits || !wants_half(value, original)) return value;
    std::vector<Value> inputs = value.inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i] || inputs[i].dtype() != DType::f32) continue;
      if (!is_widened(inputs[i]) && !fits(original.input(i))) return value;
      inputs[i] = half(inputs[i]);
    }
    return in_half(value, std::move(inputs));
  }

 private:
  bool fits(const Value& original) { return bounds_.of(original) <= kLargestHalf; }

  // Masks and constants take the type of the signal that they meet.
  bool wants_half(const Value& value, const Value& original) const {
    if (value.as<op::MatMul>() != nullptr) return true;
    if (value.as<op::LayerNorm>() != nullptr || value.as<op::Cast>() != nullptr || normalised_.contains(original)) {
      return false;
    }
    for (size_t i = 0; i < value.inputs().size(); ++i) {
      if (signals_.contains(original.input(i)) && !is_widened(value.input(i))) return false;
    }
    return signals_.contains(original);
  }

  Value half(const Value& value) {
    if (is_widened(value)) return value.input(0);
    Value& narrow = halves_[value];
    if (!narrow) narrow = cast(value, DType::f16);
    return narrow;
  }

  static Value in_half(const Value& value, std::vector<Value> inputs) {
    return cast(Value(value.op(), std::move(inputs), DType::f16, value.shape(), value.name()), DType::f32);
  }

  // Convolutions are a small part of most models, and the least tolerant.
  bool takes_bytes(const Value& layer, const Tolerance& tolerance) const {
    return std::min(precision_, tolerance.lowest) == Precision::int8 &&
           (tolerance.widened || layer.as<op::Conv>() == nullptr);
  }

  // Only its weights shrink: rounding would add up in its states.
  Value recurrent_layer(const Value& value, const Tolerance& tolerance) {
    std::vector<Value> inputs = value.inputs();
    for (Value& weight : inputs) {
      if (weight.rank() == 2 && tolerance.lowest != Precision::fp32 && fits(weight))
        weight = stored(weight, takes_bytes(value, tolerance), DType::f32, 1);
    }
    return value.with_inputs(std::move(inputs));
  }

  Value layer(const Value& value, const Value& original, const Tolerance& tolerance) {
    const double bound = bounds_.of(original);
    if (tolerance.lowest == Precision::fp32) return value;
    const Value& weight = value.input(1);
    const double peak = bounds_.of(weight);
    require(std::isfinite(peak), "{} holds a NaN or an infinity; the checkpoint is damaged", weight.name());
    const bool bytes = takes_bytes(value, tolerance);
    const double divisor = std::exp2(std::max(0.0, std::ceil(std::log2(std::max(bound, peak) / kLargestHalf))));

    std::vector<Value> inputs = value.inputs();
    if (!fits(original.input(0)) || (divisor > 1 && peak / divisor < kSmallestPeak)) {
      if (bytes || peak <= kLargestHalf) inputs[1] = stored(weight, bytes, DType::f32, 1);
      return value.with_inputs(std::move(inputs));
    }
    inputs[0] = half(inputs[0]);
    inputs[1] = stored(weight, bytes, DType::f16, divisor);
    if (const Value& bias = value.input(2)) {
      inputs[2] = half(is_constant(bias) || divisor == 1 ? divided(bias, divisor) : bias / divisor);
    }
    const Value result = in_half(value, std::move(inputs));
    return divisor == 1 ? result : result * divisor;
  }

  // The weight in its stored form, for arithmetic in `dtype`. Tied weights stay tied.
  Value stored(const Value& weight, bool bytes, DType dtype, double divisor) {
    Value& form = stored_[{weight, bytes, dtype, divisor}];
    if (form) return form;
    if (bytes) {
      const Value rounded = quantize_to_int8(divided(weight, divisor), INT8_MAX, dtype);
      form = Value(op::Dequantize{}, {rounded.input(0), cast(rounded.input(1), dtype)}, dtype, weight.shape(),
                   weight.name());
    } else {
      form = cast(divided(weight, divisor), DType::f16);
      if (dtype == DType::f32) form = Value(op::Cast{}, {form}, dtype, weight.shape());
    }
    return form;
  }

  Precision precision_;
  Bounds bounds_;
  // Of the original graph: the floats that come from its inputs or its layers, and those that a norm reads.
  std::set<Value> signals_;
  std::set<Value> normalised_;
  std::map<Value, Value> halves_;
  std::map<std::tuple<Value, bool, DType, double>, Value> stored_;
};

}  // namespace

Graph shrink(const Graph& graph, Precision precision, const Monitor& monitor) {
  Shrinker shrinker(graph, precision);
  return graph.rewritten([&](const Value& value, const Value& original) {
    monitor.throw_if_cancelled();
    return shrinker.rewrite(value, original);
  });
}

}  // namespace voxport::coreml
