#include "graph/graph.h"

#include <algorithm>
#include <set>

#include "graph/check.h"
#include "graph/compound.h"

namespace voxport {
namespace {

// What `roots` depend on, each after its inputs, stopping short of the values in `seen`.
std::vector<Value> in_order(const std::vector<Value>& roots, std::set<Value> seen = {}) {
  std::vector<Value> order;
  std::vector<std::pair<Value, size_t>> path;
  const auto enter = [&](const Value& value) {
    if (value && seen.insert(value).second) path.emplace_back(value, 0);
  };
  for (const Value& root : roots) {
    for (enter(root); !path.empty();) {
      auto& [value, next] = path.back();
      if (next < value.inputs().size()) {
        enter(value.input(next++));
      } else {
        order.push_back(std::move(value));
        path.pop_back();
      }
    }
  }
  return order;
}

std::map<Value, Value> apply_rule(const std::vector<Value>& order, const Graph::Rule& rule) {
  std::map<Value, Value> results;
  for (const Value& original : order) {
    std::vector<Value> inputs = original.inputs();
    for (Value& input : inputs) {
      if (const auto found = results.find(input); found != results.end()) input = found->second;
    }
    const Value result = rule(original.with_inputs(std::move(inputs)), original);
    check(result.dtype() == original.dtype() && result.shape() == original.shape(), "a pass changed a type or a shape",
          {original, result});
    results[original] = result;
  }
  return results;
}

Value lower_value(const Value& value, const std::function<bool(const Value&)>& keep) {
  const Value definition = keep(value) ? Value() : definition_of(value);
  if (!definition) return value;
  // Only what the definition added is visited. It may look through a compound input, such as quantized weights.
  std::set<Value> known(value.inputs().begin(), value.inputs().end());
  for (const Value& input : value.inputs()) {
    if (input) known.insert(input.inputs().begin(), input.inputs().end());
  }
  const auto results = apply_rule(in_order({definition}, std::move(known)),
                                  [&](const Value& part, const Value&) { return lower_value(part, keep); });
  return results.contains(definition) ? results.at(definition) : definition;
}

}  // namespace

Value Graph::input(std::string name, DType dtype, Shape shape) {
  return inputs_.emplace_back(voxport::input(std::move(name), dtype, std::move(shape)));
}

void Graph::output(std::string name, Value value) { outputs_.push_back({std::move(name), std::move(value)}); }

void Graph::state(State::Kind kind, const Value& input, const Output& next, int row_axis) {
  const auto position = std::ranges::find(inputs_, input);
  check(position != inputs_.end(), "a state is one of the graph's inputs", {input});
  State state{.kind = kind, .input = static_cast<int>(position - inputs_.begin()), .row_axis = row_axis};
  if (kind == State::Kind::appended || kind == State::Kind::carried) {
    check(next.value.dtype() == input.dtype() && next.value.shape() == input.shape(),
          "a state keeps its type and shape", {input, next.value});
    state.output = static_cast<int>(outputs_.size());
    outputs_.push_back(next);
  }
  states_.push_back(state);
}

std::vector<Value> Graph::values() const {
  std::vector<Value> roots;
  roots.reserve(outputs_.size());
  for (const Output& output : outputs_) roots.push_back(output.value);
  return in_order(roots);
}

std::map<Value, int> Graph::use_counts() const {
  std::map<Value, int> counts;
  for (const Value& value : values()) {
    for (const Value& input : value.inputs()) ++counts[input];
  }
  for (const Output& output : outputs_) ++counts[output.value];
  return counts;
}

Graph Graph::rewritten(const Rule& rule) const {
  const std::map<Value, Value> results = apply_rule(values(), rule);
  Graph graph = *this;
  for (Output& output : graph.outputs_) output.value = results.at(output.value);
  return graph;
}

Graph lower(const Graph& graph, const std::function<bool(const Value&)>& keep) {
  return graph.rewritten([&](const Value& value, const Value&) { return lower_value(value, keep); });
}

}  // namespace voxport
