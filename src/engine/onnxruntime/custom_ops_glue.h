// Lets a plain class be an ONNX Runtime operator: it is built from Attributes, and called with a Call for each run.
#pragma once

#include <span>
#include <vector>

#include "base/error.h"
#include "base/tensor.h"
#include "engine/onnxruntime/api.h"
#include "kernels/common.h"

namespace voxport::ort {

class Attributes {
 public:
  explicit Attributes(const OrtKernelInfo* info) : info_(info) {}

  float real(const char* name) const { return get<float>(api().KernelInfoGetAttribute_float, info_, name); }
  // These two throw on a number out of range; those of a list are from 0 to INT32_MAX.
  int64_t integer(const char* name, int64_t least, int64_t most = INT32_MAX) const;
  Sizes integers(const char* name, size_t count) const;

 private:
  const OrtKernelInfo* info_;
};

// An input of an operator. One that was left out has no data and no sizes.
struct Argument {
  const void* data = nullptr;
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  std::span<const int64_t> sizes;
  int64_t count = 0;

  explicit operator bool() const { return type != ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; }

  // Throws unless there are that many, or none were given.
  template <class T>
  const T* elements(int64_t expected, const char* what) const {
    require(!*this || count == expected, "expected {} elements in {}, found {}", expected, what, count);
    return static_cast<const T*>(data);
  }
};

class Call {
 public:
  explicit Call(OrtKernelContext* context) : context_(context) {}

  Argument input(size_t index) const;
  void* output(const Sizes& sizes) const;
  kernels::ParallelFor threads() const;

 private:
  OrtKernelContext* context_;
};

// Exceptions must not cross the C API.
template <class Action>
OrtStatus* status_of(const Action& action) noexcept {
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    return api().CreateStatus(ORT_FAIL, error.what());
  }
}

struct Signature {
  const char* name;
  std::vector<ONNXTensorElementDataType> inputs;  // An undefined type allows any.
  size_t required_inputs;
  ONNXTensorElementDataType output;
};

class Operator : public OrtCustomOp {
 public:
  template <class Kernel>
  static Operator of(Signature signature) {
    Operator op(std::move(signature));
    op.CreateKernelV2 = [](const OrtCustomOp*, const OrtApi*, const OrtKernelInfo* info, void** kernel) {
      return status_of([&] { *kernel = std::make_unique<Kernel>(Attributes(info)).release(); });
    };
    op.KernelComputeV2 = [](void* kernel, OrtKernelContext* context) {
      return status_of([&] { (*static_cast<const Kernel*>(kernel))(Call(context)); });
    };
    op.KernelDestroy = [](void* kernel) { std::default_delete<Kernel>()(static_cast<Kernel*>(kernel)); };
    return op;
  }

 private:
  explicit Operator(Signature signature);
  static const Signature& signature_of(const OrtCustomOp* op) { return static_cast<const Operator*>(op)->signature_; }

  Signature signature_;
};

}  // namespace voxport::ort
