#include "checkpoint/tensors/tensor_layout.h"

#include <algorithm>

#include "base/error.h"

namespace voxport {
namespace {

// With a stride of 0 a view has more elements than are stored. Real ones are small tables of positions and masks.
constexpr int64_t kMaxRepeatedElements = int64_t{1} << 24;

void check_shape(const Sizes& sizes) {
  require(sizes.size() <= kMaxRank, "it has {} axes, more than the limit of {}", sizes.size(), kMaxRank);
  element_count(sizes);
}

// The elements from the first to the last, gaps included.
int64_t extent_of(const TensorLayout& layout) {
  int64_t extent = 1;
  for (size_t axis = 0; axis < layout.sizes.size(); ++axis) {
    int64_t reach = 0;
    if (layout.strides[axis] < 0 || __builtin_mul_overflow(layout.sizes[axis] - 1, layout.strides[axis], &reach) ||
        __builtin_add_overflow(extent, reach, &extent)) {
      fail("no tensor can have the strides {}", to_string(layout.strides));
    }
  }
  return extent;
}

// Copies in runs as long as the last axes are dense.
Tensor gather(const TensorLayout& layout, const Bytes& bytes) {
  size_t axes = layout.sizes.size();
  int64_t run = 1;
  while (axes > 0 && (layout.sizes[axes - 1] == 1 || layout.strides[axes - 1] == run)) run *= layout.sizes[--axes];
  if (axes == 0) return Tensor::view(layout.dtype, layout.sizes, bytes);
  if (layout.sizes.size() == 2 && layout.strides == Sizes{1, layout.sizes[0]}) {
    return Tensor::view(layout.dtype, {layout.sizes[1], layout.sizes[0]}, bytes).transposed();
  }

  Tensor result = Tensor::uninitialized(layout.dtype, layout.sizes);
  const size_t width = size_of(layout.dtype);
  const int64_t count = result.count();
  Sizes index(axes);
  int64_t from = 0;
  for (int64_t to = 0; to < count; to += run) {
    std::memcpy(result.data() + (to * width), bytes.data() + (from * width), run * width);
    for (size_t axis = axes; axis-- > 0;) {
      if (++index[axis] < layout.sizes[axis]) {
        from += layout.strides[axis];
        break;
      }
      from -= (layout.sizes[axis] - 1) * layout.strides[axis];
      index[axis] = 0;
    }
  }
  return result;
}

}  // namespace

TensorLayout TensorLayout::row_major(DType dtype, const Sizes& sizes) {
  check_shape(sizes);
  Sizes strides(sizes.size(), 1);
  if (element_count(sizes) > 0) {
    for (size_t axis = sizes.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * sizes[axis];
  }
  return {dtype, sizes, strides};
}

StoredTensor locate_tensor(const TensorLayout& layout, const Storage& storage) {
  check_shape(layout.sizes);
  require(layout.strides.size() == layout.sizes.size(), "it has {} axes but {} strides", layout.sizes.size(),
          layout.strides.size());
  const int64_t count = element_count(layout.sizes);
  if (count == 0) return {layout.dtype, layout.sizes, [layout] { return Tensor::zeros(layout.dtype, layout.sizes); }};

  const size_t width = size_of(layout.dtype);
  const auto stored = static_cast<int64_t>(storage.size / width);
  const int64_t extent = extent_of(layout);
  if (layout.offset < 0 || extent > stored - layout.offset) {
    fail("its shape {} needs {} elements from number {} on, but {} are stored; the file is truncated or corrupt",
         to_string(layout.sizes), extent, layout.offset, stored);
  }
  if (count > std::max(extent, kMaxRepeatedElements)) {
    fail("it claims the shape {} by repeating {} stored elements; such a view may have at most {}",
         to_string(layout.sizes), extent, kMaxRepeatedElements);
  }
  return {layout.dtype, layout.sizes,
          [=] { return gather(layout, storage.read().slice(layout.offset * width, extent * width).transient()); }};
}

StoredTensor encoded_tensor(std::string_view encoding, const Sizes& sizes, const Bytes& bytes, RowDecoder decode) {
  check_shape(sizes);
  require(!sizes.empty() && element_count(sizes) > 0, "a {} tensor cannot have the shape {}", encoding,
          to_string(sizes));
  const auto decode_rows = [sizes, bytes, decode = std::move(decode)](int64_t first, int64_t count) {
    require(first >= 0 && count >= 0 && first + count <= sizes[0], "it has only {} rows", sizes[0]);
    Sizes part = sizes;
    part[0] = count;
    Tensor rows = Tensor::uninitialized(DType::f32, part);
    const int64_t width = element_count(sizes) / sizes[0];
    const std::span<float> values = rows.values<float>();
    const Bytes touched = bytes.transient();
    for (int64_t row = 0; row < count; ++row) decode(touched, first + row, values.subspan(row * width, width));
    return rows;
  };
  return {.dtype = DType::f32,
          .sizes = sizes,
          .load = [decode_rows, rows = sizes[0]] { return decode_rows(0, rows); },
          .encoding = encoding,
          .decode_rows = decode_rows};
}

StoredTensor foreign_tensor(std::string_view type, const Sizes& sizes) {
  check_shape(sizes);
  const std::string name(type.substr(0, 80));
  const auto refuse = [name]() -> Tensor {
    fail("its type, {}, is not supported; save the model with dense fp32, fp16 or bf16 weights", name);
  };
  return {DType::f32, sizes, refuse, name};
}

void label_errors(StoredTensors& tensors, std::string_view file) {
  for (auto& [name, tensor] : tensors) {
    tensor.load = [context = fmt("{}: tensor {}", file, name), load = std::move(tensor.load)] {
      return with_context(context, load);
    };
  }
}

}  // namespace voxport
