#include "formats/openvino/shape_arithmetic.h"

#include <algorithm>

#include "base/error.h"
#include "graph/ops.h"

namespace voxport {

Value ShapeArithmetic::size(const Dim& dim) {
  if (dim.is_fixed()) return constant(Tensor::of(Sizes{dim.fixed()}));
  Value& sum = known_[dim.text()];
  if (sum) return sum;
  for (const auto& [factors, coefficient] : dim.terms()) {
    Value term = coefficient == 1 && !factors.empty() ? Value() : size(coefficient);
    for (const Dim::Factor& factor : factors) term = term ? term * size(factor) : size(factor);
    sum = sum ? term + sum : term;
  }
  return sum;
}

Value ShapeArithmetic::size(const Dim::Factor& factor) {
  if (factor.numerator) return size(*factor.numerator) / factor.divisor;
  Value& known = axes_[factor.text];
  for (const Value& input : inputs_) {
    const auto axis = std::ranges::find(input.shape(), Dim::named(factor.text));
    if (known || axis == input.shape().end()) continue;
    const Value shape(op::Foreign{"3", "ShapeOf", {{"output_type", "i64"}}}, {input}, DType::i64, {input.rank()});
    known = gather(shape, 0, size(axis - input.shape().begin()));
  }
  require(static_cast<bool>(known), "no input of {} has the axis {}", graph_name_, factor.text);
  return known;
}

Value ShapeArithmetic::sizes(const Shape& shape) {
  if (std::ranges::all_of(shape, &Dim::is_fixed)) return constant(Tensor::of(fixed_sizes(shape)));
  Value& all = known_[to_string(shape)];
  if (!all) {
    std::vector<Value> parts;
    for (const Dim& dim : shape) parts.push_back(size(dim));
    all = concat(parts, 0);
  }
  return all;
}

}  // namespace voxport
