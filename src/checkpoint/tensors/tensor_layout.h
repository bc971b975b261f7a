// Where a tensor lies in a block of bytes. Every format of weights is checked and loaded through it.
#pragma once

#include <optional>

#include "checkpoint/archive/storage.h"
#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

constexpr size_t kMaxRank = 16;
constexpr size_t kMaxTensors = 200'000;

struct TensorLayout {
  DType dtype;
  Sizes sizes;
  // These two count elements.
  Sizes strides;
  int64_t offset = 0;

  static TensorLayout row_major(DType dtype, const Sizes& sizes);
};

// Throws unless the tensor lies within the storage. Loads without copying if it lies there densely.
StoredTensor locate_tensor(const TensorLayout& layout, const Storage& storage);

// Decodes row `row` of the first axis from `bytes`, which hold them all.
using RowDecoder = std::function<void(const Bytes& bytes, int64_t row, std::span<float> values)>;
// A tensor of at least one axis, in a quantized type.
StoredTensor encoded_tensor(std::string_view encoding, const Sizes& sizes, const Bytes& bytes, RowDecoder decode);

// Fails only when loaded, so that a file may hold what the model does not need.
StoredTensor foreign_tensor(std::string_view type, const Sizes& sizes);

// Makes the errors of loading start with the names of the file and the tensor.
void label_errors(StoredTensors& tensors, std::string_view file);

}  // namespace voxport
