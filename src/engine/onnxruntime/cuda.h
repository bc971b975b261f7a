// NVIDIA's devices, through a GPU build of ONNX Runtime. Nothing of CUDA is linked: its driver is opened at run time.
#pragma once

#include <map>
#include <optional>

#include "engine/memory.h"
#include "engine/onnxruntime/api.h"

namespace voxport::ort {

struct CudaOptions {
  int device = 0;
  std::map<std::string, std::string> properties;  // The provider's own.
};

// Of "cuda" or "cuda:N", in any letter case.
std::optional<int> cuda_device_number(std::string_view name);

// Throws if this build of ONNX Runtime or this machine cannot use the device.
void add_cuda_provider(OrtSessionOptions* options, const CudaOptions& cuda);

// Allocates from the arena of a session, which must outlive it and its tensors.
class CudaMemory final : public Memory {
 public:
  CudaMemory(const OrtSession* session, int device);

  static bool holds(const Tensor& tensor);
  const OrtMemoryInfo* info() const { return info_.get(); }

  Tensor zeros(DType dtype, Sizes sizes) const override;
  Tensor uninitialized(DType dtype, Sizes sizes) const override;
  void copy(const char* from, size_t bytes, char* to) const override;
  // A session has a queue of its own, which does not wait for them.
  void finish_copies() const;

 private:
  // A thread must name the device before it calls the driver.
  void enter() const;

  Owned<OrtMemoryInfo> info_;
  Owned<OrtAllocator> allocator_;
  void* context_ = nullptr;
};

}  // namespace voxport::ort
