// The simple operations. Each checks its inputs, so a wrong shape fails at the line that causes it.
//
// Reshaping, casting, swapping the last two axes and joining along the first keep a constant a (lazy) constant.
#pragma once

#include "graph/value.h"

namespace voxport {

// A value, or a number that takes the type of the other operand.
class Operand {
 public:
  Operand(Value value) : value_(std::move(value)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number number) : number_(static_cast<double>(number)) {}

  Value beside(const Operand& other) const { return value_ ? value_ : scalar(number_, other.value_.dtype()); }

 private:
  Value value_;
  double number_ = 0;
};

// Operands have one type and broadcast as in NumPy. Integers that are divided must not be negative.
Value binary(op::Binary kind, const Operand& left, const Operand& right);
inline Value operator+(const Operand& left, const Operand& right) { return binary(op::Binary::add, left, right); }
inline Value operator-(const Operand& left, const Operand& right) { return binary(op::Binary::subtract, left, right); }
inline Value operator*(const Operand& left, const Operand& right) { return binary(op::Binary::multiply, left, right); }
inline Value operator/(const Operand& left, const Operand& right) { return binary(op::Binary::divide, left, right); }
inline Value maximum(const Operand& left, const Operand& right) { return binary(op::Binary::maximum, left, right); }
inline Value minimum(const Operand& left, const Operand& right) { return binary(op::Binary::minimum, left, right); }
inline Value less(const Operand& left, const Operand& right) { return binary(op::Binary::less, left, right); }
inline Value logical_and(const Value& left, const Value& right) { return binary(op::Binary::logical_and, left, right); }
Value where(const Value& condition, const Operand& if_true, const Operand& if_false);

Value unary(op::Unary kind, const Value& x);
inline Value abs(const Value& x) { return unary(op::Unary::abs, x); }
inline Value atan(const Value& x) { return unary(op::Unary::atan, x); }
inline Value cos(const Value& x) { return unary(op::Unary::cos, x); }
inline Value erf(const Value& x) { return unary(op::Unary::erf, x); }
inline Value exp(const Value& x) { return unary(op::Unary::exp, x); }
inline Value floor(const Value& x) { return unary(op::Unary::floor, x); }
inline Value log(const Value& x) { return unary(op::Unary::log, x); }
inline Value relu(const Value& x) { return unary(op::Unary::relu, x); }
inline Value sigmoid(const Value& x) { return unary(op::Unary::sigmoid, x); }
inline Value sin(const Value& x) { return unary(op::Unary::sin, x); }
inline Value softplus(const Value& x) { return unary(op::Unary::softplus, x); }
inline Value sqrt(const Value& x) { return unary(op::Unary::sqrt, x); }
inline Value square(const Value& x) { return unary(op::Unary::square, x); }
inline Value tanh(const Value& x) { return unary(op::Unary::tanh, x); }

Value cast(const Value& x, DType dtype);
// i64 [count]: start, start + 1, ...
Value range(const Dim& count, const Dim& start = 0);
// f32 noise from 0 up to 1, new in each run, for layouts that cannot take it as an input. The seed is positive, and
// two nodes sample independently only if their seeds differ.
Value uniform(const Shape& shape, int64_t seed);
// f32 [count] of standard normal noise, likewise. A graph has one at most.
Value normal(const Dim& count);
// i64 [axis]: 0, 1, ... up to but without `count`, which is i64 [1]. The axis gets this name and that size.
Value range_up_to(const Value& count, std::string axis);

// [..., m, k] and [..., k, n] give [..., m, n]; the leading axes broadcast.
Value matmul(const Value& left, const Value& right);
// x [batch, channels, axes...], weight [out, channels / groups, kernel...], and an optional bias [out].
Value conv(const Value& x, const Value& weight, const Value& bias, std::vector<op::Window> windows, int64_t groups = 1,
           Tolerance tolerance = {});

// These keep the axis, with size 1.
Value sum(const Value& x, int axis);
Value mean(const Value& x, int axis);
Value max(const Value& x, int axis);
// Each element with all before it on the axis.
Value cumulative_sum(const Value& x, int axis);
// These work on the last axis. The first drops it and gives i64, the lowest index on a tie.
Value argmax(const Value& x);
Value softmax(const Value& x);
Value log_softmax(const Value& x);

Value reshape(const Value& x, const Shape& shape);
Value unsqueeze(const Value& x, int axis);
Value squeeze(const Value& x, int axis);
Value broadcast(const Value& x, const Shape& shape);
Value transpose(const Value& x, std::vector<int> order);
// The last two axes swapped.
Value transpose(const Value& x);
Value slice(const Value& x, int axis, const Dim& start, const Dim& count, int64_t step = 1);
// The one slice at `index`, without the axis.
Value select(const Value& x, int axis, const Dim& index);
// Into equal parts.
std::vector<Value> split(const Value& x, int axis, int64_t parts);
Value concat(const std::vector<Value>& parts, int axis);
// Along a new axis.
Value stack(const std::vector<Value>& parts, int axis);
Value pad(const Value& x, int axis, const Dim& before, const Dim& after, op::PadMode mode = op::PadMode::zeros);
// The axis is replaced by the shape of `indices`.
Value gather(const Value& x, int axis, const Value& indices);
// `cache` [batch, capacity, width] with `rows` [batch, count, width] written at `positions` i64 [batch or 1, count].
Value scatter(const Value& cache, const Value& positions, const Value& rows);

}  // namespace voxport
