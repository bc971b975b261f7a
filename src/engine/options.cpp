#include "engine/options.h"

#include <algorithm>

namespace voxport {
namespace {

void set_compilation(Compilation& when, std::string_view name) {
  const auto* found = std::ranges::find(kCompilationNames, name);
  if (found == kCompilationNames.end()) fail_usage("expected one of {}, not '{}'", join(kCompilationNames), name);
  when = static_cast<Compilation>(found - kCompilationNames.begin());
}

}  // namespace

const OptionTable<EngineOptions>& engine_options() {
  using Options = EngineOptions;
  static const OptionTable<Options> table{
      option("group_size", &Options::group_size, "For int4: the weights that share a scale").by_default("128"),
      option("engine", &Options::name, "onnxruntime or openvino")
          .placeholder("NAME")
          .choices(std::array{"onnxruntime", "openvino"})
          .by_default("as the model and device need"),
      option("device", &Options::device, "cpu; cuda or cuda:N; with OpenVINO, GPU, NPU or AUTO",
             [](std::string& device, std::string_view name) {
               device = name.empty() || ascii_lower(name) == "cpu" ? "cpu" : name;
             })
          .placeholder("NAME"),
      option("engine_options", &Options::properties, "A property for OpenVINO or CUDA")
          .flag_name("engine-option")
          .placeholder("KEY=VALUE"),
      option("threads", &Options::threads, "Threads to compute with")
          .range(0, kMostThreads)
          .by_default("one for each core")
          .same_result(),
      option("compilation", &Options::compilation, "When OpenVINO compiles the model", set_compilation)
          .choices(kCompilationNames)
          .same_result(),
  };
  return table;
}

}  // namespace voxport
