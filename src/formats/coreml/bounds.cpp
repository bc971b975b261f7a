#include "formats/coreml/bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "kernels/rounding.h"

namespace voxport::coreml {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::infinity();

double bound_of(const Tensor& tensor) {
  const float largest = kernels::largest_magnitude(tensor.values<float>());
  return std::isnan(largest) ? kUnknown : largest;
}

// `reach(row, bias)` for each output of a layer whose weight is [out, ...].
template <class Reach>
std::vector<double> by_row(const Tensor& weight, const Tensor& bias, const Reach& reach) {
  std::vector<double> reaches;
  for (int64_t row = 0; row < weight.size(0); ++row) {
    const double each = reach(weight.row(row).values<const float>(), bias.values<float>()[row]);
    reaches.push_back(std::isnan(each) ? kUnknown : each);
  }
  return reaches;
}

float sum_of_magnitudes(std::span<const float> row) {
  return std::transform_reduce(row.begin(), row.end(), 0.0F, std::plus(), [](float each) { return std::fabs(each); });
}

// Before its gain and bias, a normalised frame is a vector no longer than the root of its width.
std::vector<double> product_with_norm(const Tensor& weight, const Tensor& layer_bias, const Value& norm) {
  const Tensor gain = make_tensor(norm.input(1));
  const Tensor bias = make_tensor(norm.input(2));
  const float* gains = gain.values<float>().data();
  const float* biases = bias.values<float>().data();
  return by_row(weight, layer_bias, [&](std::span<const float> row, float added) {
    const auto square = [](float w, float g) { return w * g * w * g; };
    const float squares = std::transform_reduce(row.begin(), row.end(), gains, 0.0F, std::plus(), square);
    return std::sqrt(squares * static_cast<double>(row.size())) +
           std::fabs(std::transform_reduce(row.begin(), row.end(), biases, added));
  });
}

double of_unary(op::Unary kind, double x) {
  using enum op::Unary;
  if (kind == abs || kind == relu) return x;
  return kind == cos || kind == erf || kind == sigmoid || kind == sin || kind == tanh ? 1 : kUnknown;
}

}  // namespace

double Bounds::of(const Value& value) {
  if (!known_.contains(value)) {
    const double bound = work_out(value);
    known_[value] = std::isnan(bound) ? kUnknown : bound;
  }
  return known_.at(value);
}

double Bounds::work_out(const Value& value) {
  if (!is_float(value.dtype())) return value.dtype() == DType::boolean ? 1 : kUnknown;
  if (is_constant(value)) return bound_of(make_tensor(value).to(DType::f32));
  if (is_any<op::Linear, op::Conv>(value)) return of_layer(value);
  if (const auto* op = value.as<op::Slice>(); op != nullptr && op->axis == value.rank() - 1) {
    // Queries, keys and values are slices of one layer's outputs, and differ much in size.
    if (const auto found = outputs_.find(value.input(0)); found != outputs_.end() && op->step == 1)
      return std::ranges::max(std::span(found->second).subspan(op->start.fixed(), value.dim(-1).fixed()));
  }
  if (is_any<op::Cast, op::Reshape, op::Broadcast, op::Transpose, op::Slice, op::Pad, op::Gather, op::Gelu, op::Silu>(
          value)) {
    return of(value.input(0));
  }
  if (is_any<op::Concat, op::Where, op::Embedding, op::Scatter>(value)) {
    double largest = 0;
    for (const Value& input : value.inputs()) largest = std::max(largest, is_float(input.dtype()) ? of(input) : 0);
    return largest;
  }
  if (is_any<op::LayerNorm>(value)) {
    return (std::sqrt(static_cast<double>(value.dim(-1).fixed())) * of(value.input(1))) + of(value.input(2));
  }
  if (is_any<op::MatMul>(value)) {
    const Value& left = value.input(0);
    // Probabilities add up to one.
    const double terms = is_any<op::Softmax>(left) ? 1 : static_cast<double>(left.dim(-1).fixed());
    return terms * of(left) * of(value.input(1));
  }
  if (is_any<op::Lstm>(value)) return 1;
  if (const auto* op = value.as<op::Softmax>()) return op->log ? kUnknown : 1;
  if (const auto* kind = value.as<op::Unary>()) return of_unary(*kind, of(value.input(0)));
  if (const auto* kind = value.as<op::Binary>()) return of_binary(*kind, value);
  return kUnknown;
}

double Bounds::of_binary(op::Binary kind, const Value& value) {
  using enum op::Binary;
  const double left = of(value.input(0));
  const double right = of(value.input(1));
  if (kind == add || kind == subtract) return left + right;
  // A clamp's result lies between its limits.
  const auto* inner = value.input(0).as<op::Binary>();
  if (kind == minimum && inner != nullptr && *inner == maximum) return std::max(of(value.input(0).input(1)), right);
  if (kind == maximum || kind == minimum) return std::max(left, right);
  return kind == multiply ? left * right : kUnknown;
}

double Bounds::of_layer(const Value& layer) {
  const Value& x = layer.input(0);
  const bool has_stored_bias = !layer.input(2) || is_constant(layer.input(2));
  if (!is_constant(layer.input(1)) || !has_stored_bias || of(x) == kUnknown) return kUnknown;
  const Tensor weight = make_tensor(layer.input(1));
  known_[layer.input(1)] = bound_of(weight);
  const bool after_norm = is_any<op::Linear>(layer) && is_any<op::LayerNorm>(x);
  const Tensor bias = layer.input(2) ? make_tensor(layer.input(2)) : Tensor::zeros(DType::f32, {weight.size(0)});
  const auto reach = [&](std::span<const float> row, float added) {
    return (sum_of_magnitudes(row) * of(x)) + std::fabs(added);
  };
  const std::vector<double> outputs = after_norm ? product_with_norm(weight, bias, x) : by_row(weight, bias, reach);
  if (is_any<op::Linear>(layer)) outputs_[layer] = outputs;
  return std::ranges::max(outputs);
}

}  // namespace voxport::coreml
