// Tensors that are indexed but not yet read.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/tensor.h"

namespace voxport {

struct StoredTensor {
  DType dtype;
  Sizes sizes;
  // A view of the mapped file if the tensor lies there densely; its pages leave memory when the view goes.
  std::function<Tensor()> load;
  // The file's name for a type that DType lacks, such as "complex64". Then `dtype` means nothing and `load` throws.
  std::string foreign_type;
  // For quantized weights, which `load` decodes to f32: the file's name for their type, such as "q5_0", and a way to
  // decode only some rows of the first axis.
  std::string_view encoding;
  std::function<Tensor(int64_t first, int64_t count)> decode_rows;

  Tensor load_rows(int64_t first, int64_t count) const {
    return decode_rows ? decode_rows(first, count) : load().rows(first, count);
  }
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

}  // namespace voxport
