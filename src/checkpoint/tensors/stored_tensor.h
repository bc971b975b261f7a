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
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

}  // namespace voxport
