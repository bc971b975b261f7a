#include "formats/common.h"

#include <utility>

#include "graph/ops.h"

namespace voxport {

uint64_t byte_size(const Value& constant) {
  return element_count(fixed_sizes(constant.shape())) * size_of(constant.dtype());
}

Shape reshape_pattern(const Value& reshaped) {
  const Value& x = reshaped.input(0);
  Shape shape = reshaped.shape();
  bool inferred = false;
  for (int axis = 0; axis < reshaped.rank(); ++axis) {
    if (shape[axis].is_fixed()) continue;
    if (axis < x.rank() && shape[axis] == x.dim(axis)) {
      shape[axis] = 0;
    } else if (!std::exchange(inferred, true)) {
      shape[axis] = -1;
    }
  }
  return shape;
}

Value scatter_indices(const Value& scattered) {
  const Value& rows = scattered.input(2);
  const Value row_numbers = reshape(range(rows.dim(0)), {rows.dim(0), 1, 1});
  const Shape shape = rows.shape_with(2, 1);
  return concat({broadcast(row_numbers, shape), broadcast(unsqueeze(scattered.input(1), -1), shape)}, -1);
}

Sizes along_axes(const op::Conv& conv, int64_t op::Window::* setting) {
  Sizes values;
  for (const op::Window& window : conv.windows) values.push_back(window.*setting);
  return values;
}

Value packed_nibbles(const Value& numbers, int64_t run, const Sizes& sizes) {
  const auto make = [numbers, run, sizes] {
    const Tensor source = make_tensor(numbers);
    Tensor packed = Tensor::uninitialized(DType::u8, sizes);
    const uint8_t* from = source.values<uint8_t>().data();
    uint8_t* to = packed.values<uint8_t>().data();
    for (const uint8_t* end = from + source.count(); from < end; from += run) {
      for (int64_t i = 0; i + 1 < run; i += 2) *to++ = static_cast<uint8_t>(from[i] + (from[i + 1] * 16));
      if (run % 2 != 0) *to++ = from[run - 1];
    }
    return packed;
  };
  return constant(DType::u8, sizes, make, numbers.name());
}

}  // namespace voxport
