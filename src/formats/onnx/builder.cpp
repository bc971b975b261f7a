#include "formats/onnx/builder.h"

#include <algorithm>

#include "base/error.h"

namespace voxport {
namespace {

std::string text_of(const op::Foreign::Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
          return join(value);
        } else {
          return fmt("{}", value);
        }
      },
      attribute);
}

}  // namespace

OnnxBuilder::OnnxBuilder(const Graph& graph, int opset) : model_{graph.name(), opset, graph.metadata()} {
  if (!graph.states().empty()) model_.metadata[kStatesKey] = to_string(graph.states());
  const auto reserve = [&](const std::string& name) { require(unique(name) == name, "two ports are named {}", name); };
  for (const Value& input : graph.inputs()) {
    reserve(input.name());
    model_.inputs.push_back({input.name(), input.dtype(), input.shape()});
  }
  for (const Graph::Output& output : graph.outputs()) reserve(output.name);
}

std::string OnnxBuilder::unique(const std::string& wanted) {
  const int count = name_counts_[wanted]++;
  return count == 0 ? wanted : unique(fmt("{}_{}", wanted, count));
}

OnnxBuilder::Names OnnxBuilder::node(OnnxModel::Node node, int output_count) {
  while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
  std::string description = fmt("{}.{}({})", node.domain, node.type, join(node.inputs));
  for (const auto& [name, attribute] : node.attributes) description += fmt(" {}={}", name, text_of(attribute));
  Names& outputs = shared_[description];
  if (outputs.empty()) {
    for (int i = 0; i < output_count; ++i) outputs.push_back(unique(scope_ + "/" + node.type));
    node.outputs = outputs;
    model_.nodes.push_back(std::move(node));
  }
  return outputs;
}

std::string OnnxBuilder::node(std::string type, Names inputs, op::Foreign::Attributes attributes) {
  return node({.type = std::move(type), .inputs = std::move(inputs), .attributes = std::move(attributes)}, 1)[0];
}

std::string OnnxBuilder::initializer(const Value& constant) {
  const auto add = [&](const std::string& name) {
    return model_.initializers.emplace_back(unique(name), constant).first;
  };
  if (!constant.name().empty()) return add(constant.name());
  if (element_count(fixed_sizes(constant.shape())) > 16) return add(scope_ + "/constant");
  Names& names = shared_[constant.describe() + std::string(make_tensor(constant).bytes())];
  if (names.empty()) names.push_back(add("constant"));
  return names[0];
}

std::string OnnxBuilder::integers(const std::vector<int64_t>& values) {
  return initializer(constant(Tensor::of(values)));
}

std::string OnnxBuilder::sizes(const Shape& shape) {
  if (std::ranges::all_of(shape, &Dim::is_fixed)) return integers(fixed_sizes(shape));
  Names parts;
  for (const Dim& dim : shape) parts.push_back(size(dim));
  return parts.size() == 1 ? parts[0] : node("Concat", parts, {{"axis", 0}});
}

std::string OnnxBuilder::size(const Dim& dim) {
  if (dim.is_fixed()) return integers({dim.fixed()});
  std::string sum;
  for (const auto& [factors, coefficient] : dim.terms()) {
    std::string term = coefficient == 1 && !factors.empty() ? "" : integers({coefficient});
    for (const Dim::Factor& factor : factors) term = term.empty() ? size(factor) : node("Mul", {term, size(factor)});
    sum = sum.empty() ? term : node("Add", {term, sum});
  }
  return sum;
}

std::string OnnxBuilder::size(const Dim::Factor& factor) {
  if (factor.numerator) return node("Div", {size(*factor.numerator), integers({factor.divisor})});
  if (axes_.contains(factor.text)) return axes_.at(factor.text);
  for (const OnnxModel::Port& input : model_.inputs) {
    const auto axis = std::ranges::find(input.shape, Dim::named(factor.text));
    if (axis == input.shape.end()) continue;
    return node("Gather", {node("Shape", {input.name}), integers({axis - input.shape.begin()})});
  }
  fail("no input of {} has the axis {}", model_.name, factor.text);
}

void OnnxBuilder::declare(const std::string& name, const Value& value) {
  model_.intermediates.push_back({name, value.dtype(), value.shape()});
}

OnnxModel OnnxBuilder::finish(const Graph& graph, const Names& results) {
  // The node that makes an output takes its name. A copy would cost time, and undo an update in place.
  std::map<std::string, std::string> renamed;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [name, value] = graph.outputs()[i];
    const bool computed =
        std::ranges::any_of(model_.nodes, [&](const auto& node) { return node.outputs[0] == results[i]; });
    if (!computed || !renamed.emplace(results[i], name).second) {
      model_.nodes.push_back({.type = "Identity", .inputs = {results[i]}, .outputs = {name}});
    }
    model_.outputs.push_back({name, value.dtype(), value.shape()});
  }
  for (OnnxModel::Node& node : model_.nodes) {
    for (Names* names : {&node.inputs, &node.outputs}) {
      for (std::string& name : *names) {
        if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
      }
    }
  }
  std::erase_if(model_.intermediates, [&](const OnnxModel::Port& port) { return renamed.contains(port.name); });
  return std::move(model_);
}

}  // namespace voxport
