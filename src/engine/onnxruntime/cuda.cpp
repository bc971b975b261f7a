#include "engine/onnxruntime/cuda.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/system.h"

namespace voxport::ort {
namespace {

// One function of the driver, which returns 0 or the number of an error.
template <class... Args>
class DriverCall {
 public:
  explicit DriverCall(const char* name)
      : name_(name), function_(reinterpret_cast<int (*)(Args...)>(load_symbol("libcuda.so.1", name))) {}

  bool succeeds(Args... arguments) const { return function_(arguments...) == 0; }
  void operator()(Args... arguments) const {
    const int error = function_(arguments...);
    require(error == 0, "CUDA's {} failed with error {}", name_, error);
  }

 private:
  const char* name_;
  int (*function_)(Args...);
};

// Addresses are unified: the driver tells the host's from a device's.
struct Driver {
  DriverCall<unsigned> initialize{"cuInit"};
  DriverCall<int*> count_devices{"cuDeviceGetCount"};
  DriverCall<int*, int> get_device{"cuDeviceGet"};
  DriverCall<void**, int> retain_context{"cuDevicePrimaryCtxRetain"};
  DriverCall<void*> set_context{"cuCtxSetCurrent"};
  DriverCall<void*, const void*, size_t> copy{"cuMemcpy"};
  DriverCall<void*, unsigned char, size_t> fill{"cuMemsetD8_v2"};
  DriverCall<void*> synchronize{"cuStreamSynchronize"};
  DriverCall<void*, int, const void*> pointer_attribute{"cuPointerGetAttribute"};
};

const Driver& driver() {
  static const Driver opened;
  return opened;
}

bool has_cuda_provider() {
  char** names = nullptr;
  const int count = get<int>(api().GetAvailableProviders, &names);
  const bool found = std::ranges::count(std::span(names, count), std::string_view("CUDAExecutionProvider")) > 0;
  check(api().ReleaseAvailableProviders(names, count));
  return found;
}

void require_device(int device) {
  int count = 0;
  with_context("cannot use NVIDIA's driver", [&] {
    driver().initialize(0);
    driver().count_devices(&count);
  });
  require(device < count, "there is no device cuda:{}; this machine has {}", device, count);
}

}  // namespace

std::optional<int> cuda_device_number(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  const std::string lower = ascii_lower(name);
  if (lower == "cuda") return 0;
  const int64_t number = lower.starts_with(kPrefix) ? parse_integer(lower.substr(kPrefix.size())).value_or(-1) : -1;
  return number >= 0 && number <= INT32_MAX ? std::optional(static_cast<int>(number)) : std::nullopt;
}

void add_cuda_provider(OrtSessionOptions* options, const CudaOptions& cuda) {
  require(has_cuda_provider(),
          "this ONNX Runtime is built for the CPU alone; let VOXPORT_ONNXRUNTIME name the library of a GPU build, such "
          "as capi/libonnxruntime.so.* in the onnxruntime-gpu package");
  require_device(cuda.device);
  std::map<std::string, std::string> properties = cuda.properties;
  properties["device_id"] = std::to_string(cuda.device);
  // TF32 keeps 10 bits of a float's 23.
  properties.emplace("use_tf32", "0");
  // The default tries every algorithm for each new shape, and speech has a new length each time.
  properties.emplace("cudnn_conv_algo_search", "HEURISTIC");
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : properties) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  const auto provider = make(api().ReleaseCUDAProviderOptions, api().CreateCUDAProviderOptions);
  check(api().UpdateCUDAProviderOptions(provider.get(), keys.data(), values.data(), keys.size()));
  check(api().SessionOptionsAppendExecutionProvider_CUDA_V2(options, provider.get()));
}

CudaMemory::CudaMemory(const OrtSession* session, int device)
    : info_(
          make(api().ReleaseMemoryInfo, api().CreateMemoryInfo, "Cuda", OrtArenaAllocator, device, OrtMemTypeDefault)),
      allocator_(make(api().ReleaseAllocator, api().CreateAllocator, session, info_.get())) {
  int handle = 0;
  driver().get_device(&handle, device);
  // ONNX Runtime works in this same context, and keeps it for the life of the process.
  driver().retain_context(&context_, handle);
}

bool CudaMemory::holds(const Tensor& tensor) {
  constexpr int kMemoryTypeAttribute = 2;
  constexpr unsigned kDeviceMemory = 2;
  unsigned type = 0;
  return driver().pointer_attribute.succeeds(&type, kMemoryTypeAttribute, tensor.data()) && type == kDeviceMemory;
}

void CudaMemory::enter() const { driver().set_context(context_); }

Tensor CudaMemory::uninitialized(DType dtype, Sizes sizes) const {
  enter();
  const size_t bytes = std::max<size_t>(1, element_count(sizes) * size_of(dtype));
  // The arena may hand the memory to a run at once, so the copies that read it must have ended.
  const std::shared_ptr<void> owner(get<void*>(api().AllocatorAlloc, allocator_.get(), bytes), [this](void* data) {
    if (driver().set_context.succeeds(context_)) driver().synchronize.succeeds(nullptr);
    allocator_->Free(allocator_.get(), data);
  });
  return Tensor::adopt(dtype, std::move(sizes), owner.get(), owner);
}

Tensor CudaMemory::zeros(DType dtype, Sizes sizes) const {
  Tensor tensor = uninitialized(dtype, std::move(sizes));
  driver().fill(tensor.data(), 0, tensor.bytes().size());
  return tensor;
}

void CudaMemory::copy(const char* from, size_t bytes, char* to) const {
  enter();
  driver().copy(to, from, bytes);
}

void CudaMemory::finish_copies() const {
  enter();
  driver().synchronize(nullptr);
}

}  // namespace voxport::ort
