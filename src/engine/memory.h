// Where tensors live: in the host's memory, or in a device's, whose elements only a session and `copy` may touch.
#pragma once

#include "base/tensor.h"

namespace voxport {

class Memory {
 public:
  static const Memory& host();

  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  virtual Tensor zeros(DType dtype, Sizes sizes) const { return Tensor::zeros(dtype, std::move(sizes)); }
  virtual Tensor uninitialized(DType dtype, Sizes sizes) const {
    return Tensor::uninitialized(dtype, std::move(sizes));
  }
  // Either side may be in the host's memory. They do not overlap.
  virtual void copy(const char* from, size_t bytes, char* to) const;
};

}  // namespace voxport
