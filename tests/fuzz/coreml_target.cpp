// A Core ML package: its manifest, program and weights, and the graph that an engine is given for it.
#include "formats/coreml/coreml.h"
#include "formats/onnx/onnx.h"
#include "fuzz/graphs.h"
#include "fuzz/targets.h"
#include "support/support.h"

namespace voxport::fuzz {
namespace {

std::map<std::string, Files> coreml_seeds() {
  std::map<std::string, Files> seeds;
  Monitor silent;
  for (const Graph& graph : small_graphs()) {
    for (const Precision precision : {Precision::fp32, Precision::fp16, Precision::int8}) {
      const TemporaryFolder package;
      write_coreml(graph, package.path(), precision, silent);
      seeds[fmt("{}-{}", graph.name(), name_of(precision))] = read_folder(package.path());
    }
  }
  for (const auto& [path, content] : fresh_export("coreml", Precision::int8)) {
    const size_t slash = path.find('/');
    if (slash != std::string::npos) seeds[path.substr(0, slash)][path.substr(slash + 1)] = content;
  }
  return seeds;
}

void try_coreml(const fs::path& folder, const fs::path& /*scratch*/) {
  const Graph graph = read_coreml(folder);
  if (make_constants(graph.values())) onnx_bytes(graph);
}

}  // namespace

Target coreml_target() { return {"coreml", coreml_seeds, try_coreml}; }

}  // namespace voxport::fuzz
