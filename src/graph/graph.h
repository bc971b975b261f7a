// A function from named inputs to named outputs, and the one mechanism by which passes change it.
#pragma once

#include <functional>
#include <map>

#include "graph/state.h"
#include "graph/value.h"

namespace voxport {

// Under this key, a graph's metadata names an output that is speech whose timing the graph decides itself. Rounding can
// shift that, so its samples cannot be compared one by one.
constexpr const char* kSelfTimedKey = "voxport_self_timed";

class Graph {
 public:
  struct Output {
    std::string name;
    Value value;
  };

  // `name` is the stem of the graph's file.
  explicit Graph(std::string name) : name_(std::move(name)) {}

  // Inputs and outputs keep their order: some runtimes bind by position.
  Value input(std::string name, DType dtype, Shape shape);
  void output(std::string name, Value value);
  // Declares that `input` is state. Appended and carried states add an output, which holds the `next` value.
  void state(State::Kind kind, const Value& input, const Output& next = {}, int row_axis = 0);

  // A small or sensitive graph can stay fp32 whatever precision its bundle is written in.
  void keep_fp32() { keeps_fp32_ = true; }
  bool keeps_fp32() const { return keeps_fp32_; }

  const std::string& name() const { return name_; }
  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  const std::vector<State>& states() const { return states_; }
  std::map<std::string, std::string>& metadata() { return metadata_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }

  // Every value that an output depends on, each after its inputs.
  std::vector<Value> values() const;
  // How many operations and outputs read each of them.
  std::map<Value, int> use_counts() const;

  // A copy in which each value is `rule(value, original)`, where `value` already reads the rewritten inputs. The
  // result must have the same type and shape; a rule leaves a value alone by returning it.
  using Rule = std::function<Value(const Value& value, const Value& original)>;
  Graph rewritten(const Rule& rule) const;

 private:
  std::string name_;
  std::vector<Value> inputs_;
  std::vector<Output> outputs_;
  std::vector<State> states_;
  std::map<std::string, std::string> metadata_;
  bool keeps_fp32_ = false;
};

// Replaces each compound operation that the writer does not `keep` by its definition.
Graph lower(const Graph& graph, const std::function<bool(const Value&)>& keep);

}  // namespace voxport
