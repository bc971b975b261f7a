#include "graph/value.h"

#include "base/error.h"

namespace voxport {

struct Value::Node {
  // Takes the chain of inputs apart in a loop: a deep network would overflow the stack otherwise.
  ~Node() {
    std::vector<Value> pending = std::move(inputs);
    while (!pending.empty()) {
      const Value last = std::move(pending.back());
      pending.pop_back();
      if (last.node_.use_count() != 1) continue;
      for (Value& input : last.node_->inputs) pending.push_back(std::move(input));
    }
  }

  op::Any op;
  std::vector<Value> inputs;
  DType dtype;
  Shape shape;
  std::string name;
};

Value::Value(op::Any op, std::vector<Value> inputs, DType dtype, Shape shape, std::string name)
    : node_(std::make_shared<Node>(std::move(op), std::move(inputs), dtype, std::move(shape), std::move(name))) {}

const Value::Node& Value::node() const {
  require(node_ != nullptr, "an operation lacks one of its inputs");
  return *node_;
}

const op::Any& Value::op() const { return node().op; }
const std::vector<Value>& Value::inputs() const { return node().inputs; }
DType Value::dtype() const { return node().dtype; }
const Shape& Value::shape() const { return node().shape; }
const std::string& Value::name() const { return node().name; }

int Value::axis(int index) const {
  if (index < -rank() || index >= rank()) fail("{} has no axis {}", describe(), index);
  return index < 0 ? index + rank() : index;
}

Shape Value::shape_with(int index, Dim dim) const {
  Shape changed = shape();
  changed[axis(index)] = std::move(dim);
  return changed;
}

std::string Value::describe() const {
  const Value* source = this;
  while (source->name().empty() && !source->inputs().empty()) source = &source->input(0);
  const std::string origin = source == this || source->name().empty() ? name() : "a value after " + source->name();
  return fmt("{}{}{} {}", origin, origin.empty() ? "" : " ", name_of(dtype()), to_string(shape()));
}

Value Value::with_inputs(std::vector<Value> inputs) const {
  return inputs == node().inputs ? *this : Value(op(), std::move(inputs), dtype(), shape(), name());
}

Value Value::named(std::string name) const { return {op(), inputs(), dtype(), shape(), std::move(name)}; }

Value input(std::string name, DType dtype, Shape shape) {
  return {op::Input{}, {}, dtype, std::move(shape), std::move(name)};
}

Value constant(DType dtype, const Sizes& sizes, std::function<Tensor()> make, std::string name) {
  return {op::Constant{std::move(make)}, {}, dtype, shape_of(sizes), std::move(name)};
}

Value constant(const Tensor& tensor, std::string name) {
  return constant(tensor.dtype(), tensor.sizes(), [tensor] { return tensor; }, std::move(name));
}

Value scalar(double number, DType dtype) { return constant(Tensor::of<double>({&number, 1}, {}).to(dtype)); }

Value table(int64_t rows, int64_t columns, std::function<double(int64_t, int64_t)> element, std::string name) {
  const auto make = [rows, columns, element = std::move(element)] {
    Tensor tensor = Tensor::uninitialized(DType::f32, {rows, columns});
    float* next = tensor.values<float>().data();
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) *next++ = static_cast<float>(element(row, column));
    }
    return tensor;
  };
  return constant(DType::f32, {rows, columns}, make, std::move(name));
}

Tensor make_tensor(const Value& value) {
  const auto* source = value.as<op::Constant>();
  if (source == nullptr) fail("expected a constant, found {}", value.describe());
  Tensor tensor = source->make();
  if (tensor.dtype() != value.dtype() || tensor.sizes() != fixed_sizes(value.shape())) {
    fail("{} came out as {} {}", value.describe(), name_of(tensor.dtype()), to_string(tensor.sizes()));
  }
  return tensor;
}

}  // namespace voxport
