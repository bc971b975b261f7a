// The operations of ops.h that only move elements.
#include <algorithm>
#include <numeric>

#include "graph/check.h"
#include "graph/ops.h"

namespace voxport {
namespace {

Dim product(const Shape& shape) { return std::accumulate(shape.begin(), shape.end(), Dim(1), std::multiplies()); }

std::vector<int> identity_order(int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<int> swapped_order(const Value& x) {
  std::vector<int> order = identity_order(x.rank());
  std::swap(order[x.axis(-2)], order[x.axis(-1)]);
  return order;
}

Value join_constants(const std::vector<Value>& parts, const Sizes& sizes) {
  const auto make = [parts, sizes] {
    Tensor whole = Tensor::uninitialized(parts[0].dtype(), sizes);
    char* next = whole.data();
    for (const Value& part : parts) next = std::ranges::copy(make_tensor(part).bytes(), next).out;
    return whole;
  };
  return constant(parts[0].dtype(), sizes, make, parts[0].name());
}

}  // namespace

Value reshape(const Value& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  if (product(shape) != product(x.shape())) fail("cannot reshape {} to {}", x.describe(), to_string(shape));
  if (is_constant(x)) {
    const Sizes sizes = fixed_sizes(shape);
    return constant(x.dtype(), sizes, [x, sizes] { return make_tensor(x).reshaped(sizes); }, x.name());
  }
  if (x.as<op::Reshape>() != nullptr) return reshape(x.input(0), shape);
  return {op::Reshape{}, {x}, x.dtype(), shape};
}

Value unsqueeze(const Value& x, int axis) {
  const int position = axis < 0 ? axis + x.rank() + 1 : axis;
  check(position >= 0 && position <= x.rank(), "the new axis is out of range", {x});
  Shape shape = x.shape();
  shape.insert(shape.begin() + position, 1);
  return reshape(x, shape);
}

Value squeeze(const Value& x, int axis) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + x.axis(axis));
  return reshape(x, shape);
}

Value broadcast(const Value& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  const auto stretches = [](const Dim& from, const Dim& to) { return from == to || from == 1; };
  if (x.rank() > std::ssize(shape) || !std::equal(x.shape().rbegin(), x.shape().rend(), shape.rbegin(), stretches)) {
    fail("cannot broadcast {} to {}", x.describe(), to_string(shape));
  }
  return {op::Broadcast{}, {x}, x.dtype(), shape};
}

Value transpose(const Value& x, std::vector<int> order) {
  const std::vector<int> identity = identity_order(x.rank());
  check(std::ranges::is_permutation(order, identity), "the order does not name each axis once", {x});
  if (order == identity) return x;
  if (const auto* earlier = x.as<op::Transpose>()) {
    for (int& axis : order) axis = earlier->order[axis];
    return transpose(x.input(0), std::move(order));
  }
  Shape shape;
  for (const int axis : order) shape.push_back(x.dim(axis));
  if (is_constant(x) && order == swapped_order(x)) {
    return constant(x.dtype(), fixed_sizes(shape), [x] { return make_tensor(x).transposed(); }, x.name());
  }
  return {op::Transpose{std::move(order)}, {x}, x.dtype(), std::move(shape)};
}

Value transpose(const Value& x) { return transpose(x, swapped_order(x)); }

Value slice(const Value& x, int axis, const Dim& start, const Dim& count, int64_t step) {
  if (start == 0 && count == x.dim(axis) && step == 1) return x;
  const Dim left_over = x.dim(axis) - start - (count - 1) * step - 1;
  const auto negative = [](const Dim& dim) { return dim.is_fixed() && dim.fixed() < 0; };
  if (step < 1 || negative(start) || negative(count) || negative(left_over)) {
    fail("{} elements from {} do not lie on axis {} of {}", count.text(), start.text(), axis, x.describe());
  }
  return {op::Slice{x.axis(axis), start, step}, {x}, x.dtype(), x.shape_with(axis, count)};
}

Value select(const Value& x, int axis, const Dim& index) { return squeeze(slice(x, axis, index, 1), axis); }

std::vector<Value> split(const Value& x, int axis, int64_t parts) {
  const Dim size = x.dim(axis) / parts;
  check(size * parts == x.dim(axis), "the axis does not split evenly", {x});
  std::vector<Value> slices;
  slices.reserve(parts);
  for (int64_t part = 0; part < parts; ++part) slices.push_back(slice(x, axis, size * part, size));
  return slices;
}

Value concat(const std::vector<Value>& parts, int axis) {
  require(!parts.empty(), "concat needs at least one value");
  const Value& first = parts[0];
  if (parts.size() == 1) return first;
  Dim total;
  for (const Value& part : parts) {
    check(part.dtype() == first.dtype() && part.shape_with(axis, 0) == first.shape_with(axis, 0),
          "concat needs one type, and equal sizes on the other axes", {first, part});
    total = total + part.dim(axis);
  }
  const Shape shape = first.shape_with(axis, total);
  if (first.axis(axis) == 0 && std::ranges::all_of(parts, is_constant))
    return join_constants(parts, fixed_sizes(shape));
  return {op::Concat{first.axis(axis)}, parts, first.dtype(), shape};
}

Value stack(const std::vector<Value>& parts, int axis) {
  std::vector<Value> raised;
  raised.reserve(parts.size());
  for (const Value& part : parts) raised.push_back(unsqueeze(part, axis));
  return concat(raised, axis);
}

Value pad(const Value& x, int axis, const Dim& before, const Dim& after, op::PadMode mode) {
  if (before == 0 && after == 0) return x;
  return {op::Pad{x.axis(axis), before, after, mode}, {x}, x.dtype(), x.shape_with(axis, before + x.dim(axis) + after)};
}

Value gather(const Value& x, int axis, const Value& indices) {
  check(indices.dtype() == DType::i64 || indices.dtype() == DType::i32, "indices are integers", {indices});
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + x.axis(axis)), indices.shape().begin(), indices.shape().end());
  return {op::Gather{x.axis(axis)}, {x, indices}, x.dtype(), std::move(shape)};
}

Value scatter(const Value& cache, const Value& positions, const Value& rows) {
  check(cache.rank() == 3 && rows.dtype() == cache.dtype() && rows.shape_with(1, 0) == cache.shape_with(1, 0) &&
            positions.dtype() == DType::i64 &&
            (positions.shape() == Shape{rows.dim(0), rows.dim(1)} || positions.shape() == Shape{1, rows.dim(1)}),
        "the rows and their positions do not fit the cache", {cache, positions, rows});
  return {op::Scatter{}, {cache, positions, rows}, cache.dtype(), cache.shape()};
}

}  // namespace voxport
