#include "formats/examine.h"

#include <charconv>
#include <cmath>

#include "base/files/output.h"
#include "formats/coreml/coreml.h"
#include "formats/coreml/program.h"
#include "formats/coreml/shrink.h"
#include "formats/onnx/examine.h"
#include "formats/onnx/onnx.h"
#include "formats/openvino/ir.h"
#include "graph/ops.h"

namespace voxport {
namespace {

GraphFile examine_ir(const fs::path& file) {
  const Ir ir = Ir::read(file);
  GraphFile found{ir.metadata()};
  std::set<Value> seen;
  for (const Ir::Layer reader : ir.layers()) {
    for (size_t input = 0; const Ir::Port port = ir.source(reader, input); ++input) {
      const Value content = ir.content(Ir::layer_of(port));
      if (content && seen.insert(content).second) found.weights.push_back({content});
    }
  }
  return found;
}

TappedFile tap_ir(const fs::path& file, const std::set<std::string>& weights, const fs::path& folder) {
  Ir ir = Ir::read(file);
  TappedFile tapped{folder / file.filename()};
  for (const Ir::Layer layer : ir.layers()) {
    if (Ir::type_of(layer) != "Add" && Ir::type_of(layer) != "Multiply") continue;
    const std::string weight = Ir::layer_of(ir.source(layer, 1)).attribute("name").value();
    const Ir::Port result = layer.child("output").child("port");
    if (!weights.contains(weight) || tapped.outputs.contains(weight)) continue;
    if (result.attribute("names").empty()) ir.add_output(result, "tap." + weight);
    tapped.outputs[weight] = result.attribute("names").value();
  }
  OutputFile(tapped.file).write(ir.xml());
  fs::create_symlink(fs::absolute(file).replace_extension(".bin"), fs::path(tapped.file).replace_extension(".bin"));
  return tapped;
}

GraphFile examine_package(const fs::path& file) {
  const Graph graph = read_coreml(file);
  GraphFile found{graph.metadata()};
  for (const Value& value : graph.values()) {
    if (is_constant(value)) found.weights.push_back({value});
  }
  return found;
}

// A layer that could overflow fp16 computes a fraction of its result. Packages from 0.1.0 do not mark such a layer, but
// round its result and then multiply it back.
Value whole_result(const Value& layer, const std::map<Value, Value>& readers) {
  Value result = layer;
  bool rounded = false;
  while (readers.contains(result) && readers.at(result).as<op::Cast>() != nullptr) {
    result = readers.at(result);
    rounded = true;
  }
  if (!rounded || !readers.contains(result)) return layer;
  const Value& next = readers.at(result);
  const auto* op = next.as<op::Binary>();
  if (op == nullptr || *op != op::Binary::multiply) return layer;
  const Value& factor = next.input(1);
  const bool is_number = is_constant(factor) && factor.rank() == 0;
  return is_number && make_tensor(factor).to(DType::f32).values<float>()[0] >= 2 ? next : layer;
}

TappedFile tap_package(const fs::path& file, const std::set<std::string>& weights, const fs::path& folder,
                       Monitor& monitor) {
  std::map<std::string, std::string> by_legal_name;
  for (const std::string& weight : weights) by_legal_name[coreml::legal_name(weight)] = weight;
  Graph graph = read_coreml(file);
  const std::vector<Value> values = graph.values();
  std::map<Value, Value> readers;
  for (const Value& value : values) {
    if (!value.inputs().empty()) readers.emplace(value.input(0), value);
  }
  TappedFile tapped{folder / "package.onnx"};
  for (const Value& value : values) {
    if (value.inputs().size() < 2 || !is_constant(value.inputs().back())) continue;
    const std::string& name = value.inputs().back().name();
    const size_t mark = name.rfind(coreml::kScaleMark);
    const auto weight = by_legal_name.extract(name.substr(0, mark));
    if (weight.empty()) continue;
    int exponent = 0;
    if (mark != std::string::npos)
      std::from_chars(name.data() + mark + coreml::kScaleMark.size(), name.data() + name.size(), exponent);
    graph.output(tapped.outputs[weight.mapped()] = "tap." + weight.mapped(),
                 exponent == 0 ? whole_result(value, readers) : value * std::ldexp(1.0, exponent));
  }
  write_onnx(graph, tapped.file, {.max_inline_bytes = 0}, monitor);
  return tapped;
}

}  // namespace

GraphFile examine_graph_file(const fs::path& file) {
  if (file.extension() == kPackageExtension) return examine_package(file);
  return file.extension() == ".xml" ? examine_ir(file) : examine_onnx(file);
}

TappedFile tap_graph_file(const fs::path& file, const std::set<std::string>& weights, const fs::path& folder,
                          Monitor& monitor) {
  if (file.extension() == kPackageExtension) return tap_package(file, weights, folder, monitor);
  return file.extension() == ".xml" ? tap_ir(file, weights, folder) : tap_onnx(file, weights, folder);
}

}  // namespace voxport
