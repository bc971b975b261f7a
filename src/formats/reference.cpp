#include "formats/reference.h"

#include "formats/onnx/onnx.h"

namespace voxport {
namespace {

Graph with_noise_inputs(Graph graph) {
  std::map<Value, Value> inputs;
  for (const Value& value : graph.values()) {
    if (value.as<op::Uniform>() != nullptr || value.as<op::Normal>() != nullptr)
      inputs.emplace(value, graph.input(fmt("{}{}", kNoiseInputPrefix, inputs.size()), DType::f32, value.shape()));
  }
  return graph.rewritten([&](const Value& value, const Value& original) {
    return inputs.contains(original) ? inputs.at(original) : value;
  });
}

}  // namespace

std::string reference_file_name(const Graph& graph) { return graph.name() + ".reference.onnx"; }

void write_reference(const Graph& graph, const fs::path& folder, Monitor& monitor) {
  write_onnx(with_noise_inputs(graph), folder / reference_file_name(graph), {.fused = false, .max_inline_bytes = 0},
             monitor);
}

}  // namespace voxport
