#include "formats/coreml/shrink.h"

#include <algorithm>
#include <cmath>
#include <ranges>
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
// Under this scale, activations down to 1/256 are still normal numbers, with all 11 bits.
constexpr double kLargestScale = 64;
constexpr float kSmallestHalf = 0x1p-24F;

// The least power of two, from 1 up, that brings the bound into fp16's range.
double scale_for(double bound) { return std::exp2(std::max(0.0, std::ceil(std::log2(bound / kLargestHalf)))); }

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

// Scaling all its float operands by one positive number scales its result by that number.
bool is_homogeneous(const Value& value) {
  using enum op::Binary;
  if (const auto* kind = value.as<op::Binary>())
    return *kind == add || *kind == subtract || *kind == maximum || *kind == minimum;
  if (const auto* kind = value.as<op::Unary>()) return *kind == op::Unary::relu || *kind == op::Unary::abs;
  return is_any<op::Reshape, op::Broadcast, op::Transpose, op::Slice, op::Pad, op::Gather, op::Concat, op::Where,
                op::Scatter>(value);
}

Value in_half(const Value& like, std::vector<Value> inputs) {
  return {like.op(), std::move(inputs), DType::f16, like.shape(), like.name()};
}

// An f16 value that stands for `half * scale`.
struct Scaled {
  Value half;
  double scale = 1;
};

// Apple does not say how wide a norm's sum of squares is, and in fp16 one element of 256 would overflow it. So a frame
// whose peak is too high is divided first, which a norm undoes but for its epsilon. All other frames get their true
// size back, and so meet epsilon as they do in fp32.
Value half_norm(const Value& norm, const Scaled& x, double bound) {
  const double highest_peak = std::sqrt(kLargestHalf / static_cast<double>(norm.dim(-1).fixed()));
  Value frames = x.half;
  if (bound > highest_peak || x.scale > 1)
    frames = frames / maximum(max(abs(frames), -1) * (1 / highest_peak), 1 / x.scale);
  const op::LayerNorm op{std::max(norm.as<op::LayerNorm>()->epsilon, kSmallestHalf)};
  const std::vector<Value> inputs = {frames, cast(norm.input(1), DType::f16), cast(norm.input(2), DType::f16)};
  return {op, inputs, DType::f16, norm.shape(), norm.name()};
}

// The sums of the residual streams that are too long for fp16, in which each sum rounds all that came before. With 25,
// whisper-small keeps 50 dB. With 65, turbo falls under the 30 dB that a package must keep.
std::set<Value> long_streams(const Graph& graph) {
  constexpr int kMostSums = 32;
  const std::vector<Value> values = graph.values();
  std::map<Value, int> lengths;
  for (const Value& value : values) {
    if (const auto* kind = value.as<op::Binary>(); kind != nullptr && *kind == op::Binary::add)
      lengths[value] = 1 + std::max(lengths[value.input(0)], lengths[value.input(1)]);
  }
  std::set<Value> sums;
  for (const Value& value : values | std::views::reverse) {
    if (lengths[value] <= kMostSums && !sums.contains(value)) continue;
    sums.insert(value);
    for (const Value& term : value.inputs()) {
      if (lengths[term] > 0 && lengths[term] == lengths[value] - 1) sums.insert(term);
    }
  }
  return sums;
}

// Each fp16 operation is replaced by its result widened to f32, which its fp16 readers look through.
class Shrinker {
 public:
  Shrinker(const Graph& graph, Precision precision) : precision_(precision), long_streams_(long_streams(graph)) {
    for (const Value& value : graph.values()) {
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
    const double scale = scale_for(bounds_.of(original));
    if (scale > kLargestScale || !wants_half(value, original)) return value;
    for (size_t i = 0; i < value.inputs().size(); ++i) {
      if (is_f32(value.input(i)) && !can_be_half(value.input(i), original.input(i))) return value;
    }
    if (is_homogeneous(value)) return homogeneous(value, scale);
    if (const auto* kind = value.as<op::Binary>(); kind != nullptr && *kind == op::Binary::multiply)
      return product(value, scale);
    // Attention scores get no scale: where they are that large, 11 bits are too few for the softmax's differences.
    if (scale > 1) return value;
    if (is_any<op::LayerNorm>(value))
      return widened({half_norm(value, scaled(value.input(0)), bounds_.of(original.input(0)))});
    return largest_scale(value) == 1 ? homogeneous(value, 1) : value;
  }

 private:
  static bool is_f32(const Value& value) { return value && value.dtype() == DType::f32; }
  bool fits(const Value& original) { return bounds_.of(original) <= kLargestHalf; }
  bool can_be_half(const Value& value, const Value& original) { return widened_.contains(value) || fits(original); }

  // Masks and constants take the type of the signal that they meet.
  bool wants_half(const Value& value, const Value& original) const {
    if (is_any<op::MatMul>(value)) return true;
    if (is_any<op::LayerNorm>(value)) return !long_streams_.contains(original.input(0));
    if (long_streams_.contains(original)) return false;
    return !is_any<op::Cast>(value) && signals_.contains(original) &&
           std::ranges::any_of(value.inputs(), [&](const Value& x) { return widened_.contains(x); });
  }

  Value widened(const Scaled& x) {
    const Value wide = cast(x.half, DType::f32);
    Value result = x.scale == 1 ? wide : wide * x.scale;
    if (x.scale <= kLargestScale) widened_[result] = x;
    return result;
  }

  double scale_of(const Value& value) const { return widened_.contains(value) ? widened_.at(value).scale : 1; }
  double largest_scale(const Value& operation) const {
    double largest = 1;
    for (const Value& input : operation.inputs()) largest = std::max(largest, scale_of(input));
    return largest;
  }

  // The f16 value that stands for `value` under a scale no smaller than its own.
  Value half(const Value& value, double scale) {
    Value& narrow = halves_[{value, scale}];
    if (narrow) return narrow;
    if (is_constant(value)) return narrow = cast(divided(value, scale), DType::f16);
    const double own = scale_of(value);
    if (scale != own) return narrow = half(value, own) * (own / scale);
    return narrow = widened_.contains(value) ? widened_.at(value).half : cast(value, DType::f16);
  }
  Scaled scaled(const Value& value) { return {half(value, scale_of(value)), scale_of(value)}; }

  Value homogeneous(const Value& value, double least_scale) {
    const double scale = std::max(least_scale, largest_scale(value));
    std::vector<Value> inputs = value.inputs();
    for (Value& input : inputs) {
      if (is_f32(input)) input = half(input, scale);
    }
    return widened({in_half(value, std::move(inputs)), scale});
  }

  Value product(const Value& value, double least_scale) {
    const Scaled right = scaled(value.input(1));
    const double scale = std::max(least_scale, scale_of(value.input(0)) * right.scale);
    if (scale > kLargestScale) return value;
    return widened({in_half(value, {half(value.input(0), scale / right.scale), right.half}), scale});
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
    // The weights take the input's scale off, and put the result's on.
    const double input_scale = scale_of(value.input(0));
    const Value bias = is_any<op::Embedding>(value) ? Value() : original.input(2);
    const double scale = scale_for(std::max({bound, peak * input_scale, bias ? bounds_.of(bias) : 0}));
    const double divisor = scale / input_scale;

    std::vector<Value> inputs = value.inputs();
    if (!can_be_half(inputs[0], original.input(0)) || (divisor > 1 && peak / divisor < kSmallestPeak)) {
      if (bytes || peak <= kLargestHalf) inputs[1] = stored(weight, bytes, DType::f32, 1);
      return value.with_inputs(std::move(inputs));
    }
    inputs[0] = half(inputs[0], input_scale);
    inputs[1] = stored(weight, bytes, DType::f16, divisor);
    if (bias) {
      inputs[2] = half(bias, scale);
      if (scale > 1) inputs[2] = inputs[2].named(fmt("{}{}{}", bias.name(), kScaleMark, std::ilogb(scale)));
    }
    return widened({in_half(value, std::move(inputs)), scale});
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
  std::set<Value> long_streams_;
  Bounds bounds_;
  // Of the original graph: the floats that come from its inputs or its layers.
  std::set<Value> signals_;
  std::map<Value, Scaled> widened_;
  std::map<std::pair<Value, double>, Value> halves_;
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
