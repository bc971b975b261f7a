#include "engine/engine.h"

#include "base/error.h"
#include "engine/memory.h"
#include "engine/onnxruntime/onnxruntime.h"
#include "engine/openvino/openvino.h"
#include "engine/options.h"

namespace voxport {

std::vector<Tensor> Session::run(std::vector<Tensor> inputs, std::vector<Tensor> into) const {
  const std::vector<Port>& ports = this->inputs();
  require(inputs.size() == ports.size(), "expected a graph with {} inputs, found one with {}", inputs.size(),
          ports.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    require(static_cast<bool>(inputs[i]), "the input {} was not given", ports[i].name);
    inputs[i] = inputs[i].to(ports[i].dtype);
  }
  into.resize(outputs().size());
  execute(inputs, into);
  return into;
}

const Memory& Session::cache_memory() const { return Memory::host(); }

std::unique_ptr<Session> Engine::load_compressed(const fs::path& file, Precision precision) const {
  fail("this engine cannot load {} at {}; use `engine=openvino`", file, name_of(precision));
}

bool EngineOptions::chooses_runtime() const {
  return !name.empty() || ascii_lower(device) != "cpu" || !properties.empty();
}

std::shared_ptr<Engine> Engine::open(const EngineOptions& options) {
  if (options.threads < 0 || options.threads > kMostThreads) {
    fail_usage("cannot run on {} threads; choose up to {}", options.threads, kMostThreads);
  }
  const std::string name = ascii_lower(options.name);
  const std::string device = ascii_lower(options.device);
  const bool needs_openvino = !device.starts_with("cuda") && (device != "cpu" || !options.properties.empty());
  if (name == "openvino" || (name.empty() && needs_openvino)) return open_openvino(options);
  if (!name.empty() && name != "onnxruntime")
    fail_usage("unknown engine '{}'; choose from: onnxruntime, openvino", options.name);
  return open_onnxruntime(options);
}

}  // namespace voxport
