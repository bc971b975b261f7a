// The pass that turns a graph's states into OpenVINO variables.
#pragma once

#include "graph/graph.h"

namespace voxport {

struct StatefulGraph {
  // Without the ports of the states that became variables, and with beam_idx if any did.
  std::vector<Value> inputs;
  std::vector<Graph::Output> outputs;
  std::vector<Value> assignments;
  // Nearly all that they depend on, each after its inputs.
  std::vector<Value> values;
  // The sizes, i64 [1], of the named axes that no input has any more.
  std::map<std::string, Value> axes;
  std::map<std::string, std::string> metadata;
};

// A carried state becomes a variable that starts as zeros. An appended one becomes [rows, heads, past, size], which
// starts empty and grows by concatenation, so that its capacity is always just what it holds and gives the lengths.
// A state that does not fit these forms stays an input and an output. A set-once state stays an input; if
// attention reads it, a variable takes it in the first run.
StatefulGraph with_variables(const Graph& graph);

}  // namespace voxport
