#include "engine/onnxruntime/onnxruntime.h"

#include "base/files/output.h"
#include "base/os/system.h"
#include "base/profile.h"
#include "engine/onnxruntime/cuda.h"
#include "engine/onnxruntime/custom_ops.h"
#include "engine/onnxruntime/environment.h"
#include "engine/onnxruntime/session.h"
#include "formats/coreml/coreml.h"
#include "formats/onnx/onnx.h"

namespace voxport {
namespace {

using ort::api;
using ort::check;
using ort::Environment;
using ort::make;
using ort::Owned;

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
  OnnxRuntimeEngine(const Environment& environment, std::optional<ort::CudaOptions> cuda)
      : environment_(environment), cuda_(std::move(cuda)), options_(environment.session_options()) {
    // A plan is kept for every shape of input, and speech has a new length each time.
    check(api().DisableMemPattern(options_.get()));
    ort::add_custom_ops(options_.get());
    if (cuda_) ort::add_cuda_provider(options_.get(), *cuda_);
  }

  bool stock_operators_only() const override { return cuda_.has_value(); }
  bool gains_from_parallel_batches() const override { return !cuda_; }

  std::unique_ptr<Session> load(const fs::path& file) const override {
    if (file.extension() == kPackageExtension) return compile(read_coreml(file));
    return with_context(fmt("cannot load {}", file),
                        [&] { return create(file.stem(), api().CreateSession, file.c_str()); });
  }

  std::unique_ptr<Session> load_bytes(std::string_view onnx) const override { return load_named("model", onnx); }

  std::unique_ptr<Session> load_unoptimized(std::string_view onnx) const override {
    OnnxRuntimeEngine plain(environment_, cuda_);
    check(api().SetSessionGraphOptimizationLevel(plain.options_.get(), ORT_DISABLE_ALL));
    // Nodes still run in turn, but no reuse of buffers is planned, which takes quadratic time in release 1.24.
    if (!cuda_) check(api().SetSessionExecutionMode(plain.options_.get(), ORT_PARALLEL));
    return plain.load_bytes(onnx);
  }

  std::unique_ptr<Session> compile(const Graph& graph) const override {
    return with_context(fmt("cannot compile {}", graph.name()), [&] {
      if (constant_count(graph) <= kMostConstantsInMemory) return load_named(graph.name(), onnx_bytes(graph));
      // The runtime maps a file's weights, so they are not held twice, and no limit on a message's size applies. The
      // cache is on a disk; the temporary folder may be memory.
      fs::create_directories(voxport_cache_folder());
      const StagedFolder scratch(voxport_cache_folder());
      const fs::path file = scratch.path() / "graph.onnx";
      Monitor silent;
      write_onnx(graph, file, {.max_inline_bytes = 0}, silent);
      return create(graph.name(), api().CreateSession, file.c_str());
    });
  }

 private:
  std::unique_ptr<Session> load_named(const std::string& name, std::string_view onnx) const {
    return create(name, api().CreateSessionFromArray, onnx.data(), onnx.size());
  }

  template <class Function, class... Source>
  std::unique_ptr<Session> create(const std::string& name, Function function, Source... source) const {
    const ProfiledStage stage("loading graphs");
    return ort::make_session({.name = name,
                              .options = options_.get(),
                              .create =
                                  [&](const OrtSessionOptions* options) {
                                    return make(api().ReleaseSession, function, environment_.handle(), source...,
                                                options);
                                  },
                              .host_memory = environment_.memory(),
                              .cuda_device = cuda_ ? std::optional(cuda_->device) : std::nullopt});
  }

  const Environment& environment_;
  std::optional<ort::CudaOptions> cuda_;
  Owned<OrtSessionOptions> options_;
};

}  // namespace

std::shared_ptr<Engine> open_onnxruntime(const EngineOptions& options) {
  std::optional<ort::CudaOptions> cuda;
  if (const std::optional<int> device = ort::cuda_device_number(options.device)) {
    cuda = {.device = *device, .properties = options.properties};
  } else if (ascii_lower(options.device) != "cpu") {
    fail_usage("unknown device '{}'; ONNX Runtime runs on: cpu, cuda, cuda:N (`engine=openvino` has others)",
               options.device);
  } else if (!options.properties.empty()) {
    fail_usage("engine options are for OpenVINO and CUDA, not for ONNX Runtime on the CPU");
  }
  const ProfiledStage stage("starting the engine");
  static const Environment environment(options.threads);
  return std::make_shared<OnnxRuntimeEngine>(environment, std::move(cuda));
}

}  // namespace voxport
