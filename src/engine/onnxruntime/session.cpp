#include "engine/onnxruntime/session.h"

#include <algorithm>

#include "base/error.h"
#include "base/profile.h"
#include "engine/onnxruntime/cuda.h"
#include "engine/onnxruntime/trace.h"
#include "formats/onnx/model.h"

namespace voxport::ort {
namespace {

Port describe(std::string name, const OrtTensorTypeAndShapeInfo* info) {
  require(info != nullptr, "{} is not a tensor", name);
  const auto type = get<ONNXTensorElementDataType>(api().GetTensorElementType, info);
  Sizes sizes(get<size_t>(api().GetDimensionsCount, info));
  check(api().GetDimensions(info, sizes.data(), sizes.size()));
  if (const std::optional<DType> dtype = find_onnx_dtype(type)) return {std::move(name), *dtype, std::move(sizes)};
  fail("{} has an element type (number {}) that is not supported", name, static_cast<int>(type));
}

OrtAllocator* allocator() { return get<OrtAllocator*>(api().GetAllocatorWithDefaultOptions); }

std::string take_text(char* text) {
  std::string copy = text;
  check(api().AllocatorFree(allocator(), text));
  return copy;
}

class OnnxRuntimeSession : public Session {
 public:
  explicit OnnxRuntimeSession(const SessionSource& source)
      : name_(source.name),
        trace_(is_profiling() ? std::make_unique<Trace>(name_, source.options) : nullptr),
        session_(source.create(trace_ ? trace_->options() : source.options)),
        host_memory_(source.host_memory),
        cuda_(source.cuda_device ? std::make_unique<CudaMemory>(session_.get(), *source.cuda_device) : nullptr),
        inputs_(ports(api().SessionGetInputCount, api().SessionGetInputName, api().SessionGetInputTypeInfo)),
        outputs_(ports(api().SessionGetOutputCount, api().SessionGetOutputName, api().SessionGetOutputTypeInfo)) {
    const auto model = make(api().ReleaseModelMetadata, api().SessionGetModelMetadata, session_.get());
    char** keys = nullptr;
    const auto count = get<int64_t>(api().ModelMetadataGetCustomMetadataMapKeys, model.get(), allocator(), &keys);
    for (char* name : std::span(keys, count)) {
      const std::string key = take_text(name);
      metadata_[key] =
          take_text(get<char*>(api().ModelMetadataLookupCustomMetadataMap, model.get(), allocator(), key.c_str()));
    }
    if (count > 0) check(api().AllocatorFree(allocator(), static_cast<void*>(keys)));
  }

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return outputs_; }
  const std::map<std::string, std::string>& metadata() const override { return metadata_; }
  const Memory& cache_memory() const override { return cuda_ ? *cuda_ : Memory::host(); }

 private:
  template <class Count, class Name, class Type>
  std::vector<Port> ports(Count count, Name name, Type type) const {
    std::vector<Port> result;
    for (size_t i = 0; i < get<size_t>(count, session_.get()); ++i) {
      const auto info = make(api().ReleaseTypeInfo, type, session_.get(), i);
      result.push_back(describe(take_text(get<char*>(name, session_.get(), i, allocator())),
                                get<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, info.get())));
    }
    return result;
  }

  static std::vector<const char*> names(const std::vector<Port>& ports) {
    std::vector<const char*> result(ports.size());
    std::ranges::transform(ports, result.begin(), [](const Port& port) { return port.name.c_str(); });
    return result;
  }

  // Views of the tensors, kept alive by `owners`; null for an empty one.
  std::vector<OrtValue*> wrap(const std::vector<Tensor>& tensors, std::vector<Owned<OrtValue>>& owners) const {
    std::vector<OrtValue*> values(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Tensor& tensor = tensors[i];
      if (!tensor) continue;
      const OrtMemoryInfo* place = cuda_ && CudaMemory::holds(tensor) ? cuda_->info() : host_memory_;
      owners.push_back(make(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, place, tensor.data(),
                            tensor.bytes().size(), tensor.sizes().data(), tensor.sizes().size(),
                            static_cast<ONNXTensorElementDataType>(onnx_type(tensor.dtype()))));
      values[i] = owners.back().get();
    }
    return values;
  }

  void execute(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) const override {
    const ProfiledStage stage(name_);
    if (cuda_) cuda_->finish_copies();
    std::vector<Owned<OrtValue>> owners;
    const std::vector<OrtValue*> given = wrap(inputs, owners);
    std::vector<OrtValue*> results = wrap(outputs, owners);
    check(api().Run(session_.get(), nullptr, names(inputs_).data(), given.data(), given.size(), names(outputs_).data(),
                    results.size(), results.data()));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i]) continue;
      const std::shared_ptr<OrtValue> result(results[i], api().ReleaseValue);
      Port port = describe(outputs_[i].name,
                           make(api().ReleaseTensorTypeAndShapeInfo, api().GetTensorTypeAndShape, results[i]).get());
      void* data = get<void*>(api().GetTensorMutableData, results[i]);
      outputs[i] = data == nullptr ? Tensor::zeros(port.dtype, port.sizes)
                                   : Tensor::adopt(port.dtype, std::move(port.sizes), data, result);
    }
  }

  std::string name_;
  std::unique_ptr<Trace> trace_;  // Outlives the session, which writes it as it ends.
  Owned<OrtSession> session_;
  const OrtMemoryInfo* host_memory_;
  std::unique_ptr<CudaMemory> cuda_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace

std::unique_ptr<Session> make_session(const SessionSource& source) {
  return std::make_unique<OnnxRuntimeSession>(source);
}

}  // namespace voxport::ort
