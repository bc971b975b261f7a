#include "formats/coreml/builder.h"

#include <algorithm>
#include <set>

#include "graph/check.h"

namespace voxport::coreml {
namespace {

// Constants without a name are shared by their content up to this size, which covers the positions of any mask.
constexpr int64_t kLargestSharedConstant = 1 << 16;

Variable variable_like(std::string name, const Value& value) {
  check(value.rank() <= kMaxRank, "Core ML's tensors have at most five axes", {value});
  const Sizes sizes = fixed_sizes(value.shape());
  check(element_count(sizes) > 0 && element_count(sizes) <= INT32_MAX,
        "Core ML's tensors have from 1 to 2^31 - 1 elements; choose another `window`", {value});
  return {std::move(name), element_type(narrowed(value.dtype())).dtype, sizes};
}

Value narrowed_constant(const Value& value) {
  if (value.dtype() != DType::i64) return value;
  const Tensor tensor = make_tensor(value);
  check(std::ranges::all_of(tensor.values<int64_t>(), [](int64_t each) { return std::in_range<int32_t>(each); }),
        "Core ML's integers have 32 bits", {value});
  return constant(tensor.to(DType::i32), value.name());
}

}  // namespace

Builder::Builder(const Graph& graph) : program_{.metadata = graph.metadata()} {
  if (!graph.states().empty()) program_.metadata[kStatesKey] = to_string(graph.states());
  const auto port = [&](const std::string& name, const Value& value) {
    require(unique(name) == legal_name(name), "two ports are named {}", legal_name(name));
    check(element_type(narrowed(value.dtype())).in_description != 0 && value.rank() > 0,
          "Core ML's inputs and outputs are arrays of floats or integers", {value.named(name)});
    return variable_like(legal_name(name), value);
  };
  for (const Value& input : graph.inputs()) program_.inputs.push_back(port(input.name(), input));
  for (const auto& [name, value] : graph.outputs()) program_.outputs.push_back(port(name, value));
}

std::string Builder::unique(const std::string& wanted) {
  const std::string name = legal_name(wanted);
  const int count = name_counts_[name]++;
  return count == 0 ? name : unique(fmt("{}_{}", name, count));
}

std::string Builder::add(Operation operation, const std::string& likeness) {
  if (const auto found = shared_.find(likeness); found != shared_.end()) return found->second;
  operation.result.name = unique(operation.result.name);
  if (!likeness.empty()) shared_[likeness] = operation.result.name;
  return program_.operations.emplace_back(std::move(operation)).result.name;
}

std::string Builder::operation(std::string type, Parameters parameters, const Value& like,
                               const std::vector<Value>& unread) {
  std::string likeness = type;
  for (const auto& [key, names] : parameters) likeness += fmt(" {}={}", key, join(names));
  const std::string name = fmt("{}_{}", scope_, type);
  Operation operation{
      .type = std::move(type), .parameters = std::move(parameters), .result = variable_like(name, like)};
  for (const Value& each : unread) operation.unread_results.push_back(variable_like(unique(name + "_state"), each));
  return add(std::move(operation), likeness);
}

std::string Builder::weight(std::string type, std::map<std::string, Literal> attributes, const Value& like) {
  Variable result = variable_like(like.name().empty() ? scope_ + "_weight" : like.name(), like);
  return add({.type = std::move(type), .attributes = std::move(attributes), .result = std::move(result)}, {});
}

std::string Builder::constant(const Value& value) {
  const Value stored = narrowed_constant(value);
  if (!stored.name().empty() || element_count(fixed_sizes(stored.shape())) > kLargestSharedConstant) {
    return weight("const", {{"val", stored}}, stored);
  }
  return add({.type = "const", .attributes = {{"val", stored}}, .result = variable_like("constant", stored)},
             stored.describe() + std::string(make_tensor(stored).bytes()));
}

std::string Builder::text(std::string_view value) {
  return add({.type = "const", .attributes = {{"val", std::string(value)}}, .result = {fmt("text_{}", value)}},
             fmt("text {}", value));
}

std::string Builder::flags(bool value, const Sizes& sizes) {
  const Tensor tensor = Tensor::uninitialized(DType::boolean, sizes);
  std::ranges::fill(tensor.values<bool>(), value);
  return constant(voxport::constant(tensor));
}

Program Builder::finish(const std::vector<std::string>& results) {
  std::set<std::string> computed;
  for (const Operation& operation : program_.operations) {
    if (!operation.parameters.empty()) computed.insert(operation.result.name);
  }
  // The operation that makes an output takes its name. An input, a constant or a second use needs a copy.
  std::map<std::string, std::string> renamed;
  for (size_t i = 0; i < results.size(); ++i) {
    const Variable& port = program_.outputs[i];
    if (!computed.contains(results[i]) || !renamed.emplace(results[i], port.name).second) {
      program_.operations.push_back({.type = "identity", .parameters = {{"x", {results[i]}}}, .result = port});
    }
  }
  const auto rename = [&](std::string& name) {
    if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
  };
  for (Operation& operation : program_.operations) {
    rename(operation.result.name);
    for (auto& parameter : operation.parameters) std::ranges::for_each(parameter.second, rename);
  }
  return std::move(program_);
}

}  // namespace voxport::coreml
