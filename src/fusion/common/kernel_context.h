// What a tuned operator needs from a runtime while it runs. An engine implements KernelContext.
#pragma once

#include <span>

#include "base/error.h"
#include "fusion/common/schema.h"
#include "kernels/common.h"

namespace voxport::fusion {

// A view of an input. One that was left out has no type, data or sizes.
struct Argument {
  std::string_view name;
  std::optional<DType> dtype;
  const void* data = nullptr;
  std::span<const int64_t> sizes;
  int64_t count = 0;

  explicit operator bool() const { return dtype.has_value(); }

  template <class T>
  const T* elements() const {
    return static_cast<const T*>(data);
  }
  // Throws unless there are that many, or the input was left out.
  template <class T>
  const T* elements(int64_t expected) const {
    require(!*this || count == expected, "expected {} elements in the input {}, found {}", expected, name, count);
    return elements<T>();
  }
};

// One run of one node. The runtime has checked the inputs' types against the schema, but not their sizes.
class KernelContext {
 public:
  explicit KernelContext(const Schema& schema) : schema_(schema) {}
  KernelContext(const KernelContext&) = delete;
  KernelContext& operator=(const KernelContext&) = delete;
  virtual ~KernelContext() = default;

  Argument input(std::string_view name) const {
    Argument argument = input_at(schema_.position(name));
    argument.name = name;
    return argument;
  }

  DType output_dtype() const { return schema_.output; }
  // The memory for the result. A caller who updates a cache in place makes it that of an input.
  virtual void* output(const Sizes& sizes) const = 0;
  virtual kernels::ParallelFor threads() const = 0;

 private:
  virtual Argument input_at(size_t position) const = 0;

  const Schema& schema_;
};

}  // namespace voxport::fusion
