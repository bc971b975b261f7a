// A tensor in a graph: an immutable operation on other values, whose type and shape are known.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/op.h"

namespace voxport {

class Value {
 public:
  // No value, as for an optional input that is left out.
  Value() = default;
  // Checks nothing: the functions of ops.h and compound.h are the way to build a graph.
  Value(op::Any op, std::vector<Value> inputs, DType dtype, Shape shape, std::string name = {});

  explicit operator bool() const { return node_ != nullptr; }
  // Identity, not content.
  bool operator==(const Value& other) const = default;
  auto operator<=>(const Value& other) const = default;

  const op::Any& op() const;
  // Null if the operation is of another kind.
  template <class Op>
  const Op* as() const {
    return node_ ? std::get_if<Op>(&op()) : nullptr;
  }
  const std::vector<Value>& inputs() const;
  const Value& input(size_t index) const { return inputs().at(index); }

  DType dtype() const;
  const Shape& shape() const;
  int rank() const { return static_cast<int>(shape().size()); }
  // A negative axis counts from the end, here and everywhere.
  int axis(int index) const;
  const Dim& dim(int index) const { return shape()[axis(index)]; }
  // This shape with one axis changed.
  Shape shape_with(int index, Dim dim) const;

  // That of an input or a weight, the scope of a layer's weights, or empty.
  const std::string& name() const;
  // For errors, as in "encoder.fc1.weight f32 [2048, 512]".
  std::string describe() const;

  // The same operation on other inputs of the same types and shapes.
  Value with_inputs(std::vector<Value> inputs) const;
  Value named(std::string name) const;

 private:
  struct Node;
  const Node& node() const;

  std::shared_ptr<Node> node_;
};

Value input(std::string name, DType dtype, Shape shape);

// Constants are lazy. A writer makes one at a time and lets it go, so memory does not grow with the model.
Value constant(DType dtype, const Sizes& sizes, std::function<Tensor()> make, std::string name = {});
Value constant(const Tensor& tensor, std::string name = {});
Value scalar(double number, DType dtype);
// An f32 constant whose element at [row, column] is `element(row, column)`.
Value table(int64_t rows, int64_t columns, std::function<double(int64_t, int64_t)> element, std::string name = {});

inline bool is_constant(const Value& value) { return value.as<op::Constant>() != nullptr; }
// Throws unless the value is a constant.
Tensor make_tensor(const Value& value);

}  // namespace voxport
