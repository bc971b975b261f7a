// Arithmetic. The operations that only move elements are in layout_ops.cpp.
#include "graph/ops.h"

#include "graph/check.h"

namespace voxport {
namespace {

Shape broadcast_shapes(Shape left, Shape right, const Value& first, const Value& second) {
  if (left.size() < right.size()) std::swap(left, right);
  const size_t skipped = left.size() - right.size();
  for (size_t i = 0; i < right.size(); ++i) {
    Dim& dim = left[skipped + i];
    if (dim == 1) dim = right[i];
    check(dim == right[i] || right[i] == 1, "the shapes do not broadcast", {first, second});
  }
  return left;
}

Value reduce(op::Reduce::Kind kind, const Value& x, int axis) {
  return {op::Reduce{kind, x.axis(axis)}, {x}, x.dtype(), x.shape_with(axis, 1)};
}

}  // namespace

Value binary(op::Binary kind, const Operand& left, const Operand& right) {
  const Value a = left.beside(right);
  const Value b = right.beside(left);
  check(a.dtype() == b.dtype(), "operands need one type", {a, b});
  const DType dtype = kind == op::Binary::less ? DType::boolean : a.dtype();
  return {kind, {a, b}, dtype, broadcast_shapes(a.shape(), b.shape(), a, b)};
}

Value where(const Value& condition, const Operand& if_true, const Operand& if_false) {
  const Value a = if_true.beside(if_false);
  const Value b = if_false.beside(if_true);
  check(condition.dtype() == DType::boolean && a.dtype() == b.dtype(), "where needs a bool and two of one type",
        {condition, a, b});
  const Shape shape = broadcast_shapes(condition.shape(), broadcast_shapes(a.shape(), b.shape(), a, b), condition, a);
  return {op::Where{}, {condition, a, b}, a.dtype(), shape};
}

Value unary(op::Unary kind, const Value& x) {
  check(is_float(x.dtype()), "the function needs floats", {x});
  return {kind, {x}, x.dtype(), x.shape()};
}

Value cast(const Value& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (is_constant(x) && dtype != DType::boolean) {
    return constant(dtype, fixed_sizes(x.shape()), [x, dtype] { return make_tensor(x).to(dtype); }, x.name());
  }
  return {op::Cast{}, {x}, dtype, x.shape()};
}

Value range(const Dim& count, const Dim& start) { return {op::Range{start}, {}, DType::i64, {count}}; }

Value uniform(const Shape& shape, int64_t seed) { return {op::Uniform{seed}, {}, DType::f32, shape}; }

Value normal(const Dim& count) { return {op::Normal{}, {}, DType::f32, {count}}; }

Value range_up_to(const Value& count, std::string axis) {
  check(count.dtype() == DType::i64 && count.shape() == Shape{1}, "a range ends at i64 [1]", {count});
  return {op::RangeUpTo{}, {count}, DType::i64, {Dim::named(std::move(axis))}};
}

Value matmul(const Value& left, const Value& right) {
  check(left.dtype() == right.dtype() && left.rank() >= 2 && right.rank() >= 2 && left.dim(-1) == right.dim(-2),
        "matmul needs [..., m, k] and [..., k, n]", {left, right});
  Shape shape = broadcast_shapes({left.shape().begin(), left.shape().end() - 2},
                                 {right.shape().begin(), right.shape().end() - 2}, left, right);
  shape.insert(shape.end(), {left.dim(-2), right.dim(-1)});
  return {op::MatMul{}, {left, right}, left.dtype(), std::move(shape)};
}

Value conv(const Value& x, const Value& weight, const Value& bias, std::vector<op::Window> windows, int64_t groups,
           Tolerance tolerance) {
  check(x.rank() == std::ssize(windows) + 2 && weight.rank() == x.rank() && groups > 0 &&
            weight.dim(1) * groups == x.dim(1) && weight.dim(0).fixed() % groups == 0 &&
            (!bias || bias.shape() == Shape{weight.dim(0)}),
        "the convolution's weights do not fit its input", {x, weight, bias});
  Shape shape = {x.dim(0), weight.dim(0)};
  for (int axis = 2; axis < x.rank(); ++axis) {
    shape.push_back(windows[axis - 2].positions(x.dim(axis), weight.dim(axis).fixed()));
    check(!shape.back().is_fixed() || shape.back().fixed() > 0, "the input is shorter than the kernel", {x, weight});
  }
  return {op::Conv{std::move(windows), groups, tolerance}, {x, weight, bias}, x.dtype(), shape, scope_of(weight)};
}

Value sum(const Value& x, int axis) { return reduce(op::Reduce::Kind::sum, x, axis); }
Value mean(const Value& x, int axis) { return reduce(op::Reduce::Kind::mean, x, axis); }
Value max(const Value& x, int axis) { return reduce(op::Reduce::Kind::max, x, axis); }

Value cumulative_sum(const Value& x, int axis) { return {op::CumulativeSum{x.axis(axis)}, {x}, x.dtype(), x.shape()}; }

Value argmax(const Value& x) {
  return {op::ArgMax{}, {x}, DType::i64, Shape(x.shape().begin(), x.shape().begin() + x.axis(-1))};
}

Value softmax(const Value& x) { return {op::Softmax{.log = false}, {x}, x.dtype(), x.shape()}; }
Value log_softmax(const Value& x) { return {op::Softmax{.log = true}, {x}, x.dtype(), x.shape()}; }

}  // namespace voxport
