#include "engine/onnxruntime/onnxruntime.h"

#include <algorithm>
#include <array>

#include "base/system.h"
#include "engine/onnxruntime/api.h"
#include "engine/onnxruntime/custom_ops.h"
#include "formats/coreml/coreml.h"
#include "formats/onnx/model.h"
#include "formats/onnx/onnx.h"

namespace voxport {
namespace {

using ort::api;
using ort::check;
using ort::get;
using ort::make;
using ort::Owned;

// One for the process, with the thread pool and the memory arena that all sessions share. It is never released:
// sessions in static objects may outlive any owner.
struct Environment {
  explicit Environment(int threads) {
    const auto threading = make(api().ReleaseThreadingOptions, api().CreateThreadingOptions);
    check(api().SetGlobalIntraOpNumThreads(threading.get(), threads > 0 ? threads : usable_cores()));
    check(api().SetGlobalInterOpNumThreads(threading.get(), 1));
    handle = get<OrtEnv*>(api().CreateEnvWithGlobalThreadPools, ORT_LOGGING_LEVEL_FATAL, "voxport", threading.get());
    check(api().DisableTelemetryEvents(handle));
    memory = get<OrtMemoryInfo*>(api().CreateCpuMemoryInfo, OrtArenaAllocator, OrtMemTypeDefault);
    check(api().CreateAndRegisterAllocator(handle, memory, nullptr));
  }

  OrtEnv* handle;
  OrtMemoryInfo* memory;
};

Port describe(std::string name, const OrtTensorTypeAndShapeInfo* info) {
  require(info != nullptr, "{} is not a tensor", name);
  const auto type = get<ONNXTensorElementDataType>(api().GetTensorElementType, info);
  Sizes sizes(get<size_t>(api().GetDimensionsCount, info));
  check(api().GetDimensions(info, sizes.data(), sizes.size()));
  for (int index = 0; index <= static_cast<int>(DType::boolean); ++index) {
    const auto dtype = static_cast<DType>(index);
    if (onnx_type(dtype) == type) return {std::move(name), dtype, std::move(sizes)};
  }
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
  OnnxRuntimeSession(Owned<OrtSession> session, const Environment& environment)
      : session_(std::move(session)),
        memory_(environment.memory),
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
      owners.push_back(make(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, memory_, tensor.data(),
                            tensor.bytes().size(), tensor.sizes().data(), tensor.sizes().size(),
                            static_cast<ONNXTensorElementDataType>(onnx_type(tensor.dtype()))));
      values[i] = owners.back().get();
    }
    return values;
  }

  void execute(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) const override {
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

  Owned<OrtSession> session_;
  const OrtMemoryInfo* memory_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::map<std::string, std::string> metadata_;
};

constexpr int64_t kMostConstantsInMemory = 16'000'000;

int64_t constant_count(const Graph& graph) {
  int64_t count = 0;
  for (const Value& value : graph.values()) {
    if (value.as<op::Constant>() != nullptr) count += element_count(fixed_sizes(value.shape()));
  }
  return count;
}

class OnnxRuntimeEngine : public Engine {
 public:
  explicit OnnxRuntimeEngine(const Environment& environment)
      : environment_(environment), options_(make(api().ReleaseSessionOptions, api().CreateSessionOptions)) {
    check(api().DisablePerSessionThreads(options_.get()));
    check(api().AddSessionConfigEntry(options_.get(), "session.use_env_allocators", "1"));
    // A plan is kept for every shape of input, and speech has a new length each time.
    check(api().DisableMemPattern(options_.get()));
    ort::add_custom_ops(options_.get());
  }

  std::unique_ptr<Session> load(const fs::path& file) const override {
    if (file.extension() == kPackageExtension) return compile(read_coreml(file));
    return with_context(fmt("cannot load {}", file), [&] { return create(api().CreateSession, file.c_str()); });
  }

  std::unique_ptr<Session> load_bytes(std::string_view onnx) const override {
    return create(api().CreateSessionFromArray, onnx.data(), onnx.size());
  }

  std::unique_ptr<Session> load_unoptimized(std::string_view onnx) const override {
    OnnxRuntimeEngine plain(environment_);
    check(api().SetSessionGraphOptimizationLevel(plain.options_.get(), ORT_DISABLE_ALL));
    // Nodes still run in turn, but no reuse of buffers is planned, which takes quadratic time in release 1.24.
    check(api().SetSessionExecutionMode(plain.options_.get(), ORT_PARALLEL));
    return plain.load_bytes(onnx);
  }

  std::unique_ptr<Session> compile(const Graph& graph) const override {
    return with_context(fmt("cannot compile {}", graph.name()), [&] {
      if (constant_count(graph) <= kMostConstantsInMemory) return load_bytes(onnx_bytes(graph));
      // The runtime maps a file's weights, so they are not held twice, and no limit on a message's size applies. The
      // cache is on a disk; the temporary folder may be memory.
      fs::create_directories(voxport_cache_folder());
      const StagedFolder scratch(voxport_cache_folder());
      const fs::path file = scratch.path() / "graph.onnx";
      Monitor silent;
      write_onnx(graph, file, {.max_inline_bytes = 0}, silent);
      return create(api().CreateSession, file.c_str());
    });
  }

 private:
  template <class Function, class... Source>
  std::unique_ptr<Session> create(Function function, Source... source) const {
    return std::make_unique<OnnxRuntimeSession>(
        make(api().ReleaseSession, function, environment_.handle, source..., options_.get()), environment_);
  }

  const Environment& environment_;
  Owned<OrtSessionOptions> options_;
};

}  // namespace

std::shared_ptr<Engine> open_onnxruntime(const EngineOptions& options) {
  if (ascii_lower(options.device) != "cpu")
    fail_usage("unknown device '{}'; ONNX Runtime runs on: cpu (--engine openvino has others)", options.device);
  static const Environment environment(options.threads);
  return std::make_shared<OnnxRuntimeEngine>(environment);
}

}  // namespace voxport
