#include "formats/coreml/fold.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/ops.h"

namespace voxport::coreml {
namespace {

// Which element of a tensor of the sizes `from` is broadcast to the one at `index` of the sizes `to`.
int64_t source_index(int64_t index, const Sizes& from, const Sizes& to) {
  int64_t source = 0;
  int64_t stride = 1;
  for (size_t back = 1; back <= from.size(); ++back) {
    source += index % from[from.size() - back] * stride;
    stride *= from[from.size() - back];
    index /= to[to.size() - back];
  }
  return source;
}

// `element` takes one element of the value's first input and one of its last.
Value computed(const Value& value, float (*element)(float, float)) {
  const Sizes sizes = fixed_sizes(value.shape());
  return constant(DType::f32, sizes, [value, sizes, element] {
    const Tensor first = make_tensor(value.inputs().front());
    const Tensor last = make_tensor(value.inputs().back());
    const std::span<const float> left = first.values<float>();
    const std::span<const float> right = last.values<float>();
    Tensor result = Tensor::uninitialized(DType::f32, sizes);
    int64_t index = 0;
    for (float& each : result.values<float>()) {
      each = element(left[source_index(index, first.sizes(), sizes)], right[source_index(index, last.sizes(), sizes)]);
      ++index;
    }
    return result;
  });
}

Value fold(const Value& value, const Value& /*original*/) {
  if (const auto* range = value.as<op::Range>()) {
    std::vector<int64_t> numbers(value.dim(0).fixed());
    std::iota(numbers.begin(), numbers.end(), range->start.fixed());
    return constant(Tensor::of(numbers));
  }
  if (!std::ranges::all_of(value.inputs(), is_constant)) return value;
  if (value.as<op::Reshape>() != nullptr) return reshape(value.input(0), value.shape());
  if (value.as<op::Cast>() != nullptr) return cast(value.input(0), value.dtype());
  if (const auto* op = value.as<op::Transpose>()) return transpose(value.input(0), op->order);
  if (value.dtype() != DType::f32) return value;

  const auto is = [&]<class Kind>(Kind kind) { return value.as<Kind>() != nullptr && *value.as<Kind>() == kind; };
  if (is(op::Binary::multiply)) return computed(value, [](float x, float y) { return x * y; });
  if (is(op::Unary::sin)) return computed(value, [](float x, float) { return std::sin(x); });
  if (is(op::Unary::cos)) return computed(value, [](float x, float) { return std::cos(x); });
  return value;
}

}  // namespace

Graph fold_constants(const Graph& graph) { return graph.rewritten(fold); }

}  // namespace voxport::coreml
