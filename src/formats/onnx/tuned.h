// The pass that gives a tuned build our own operators.
#pragma once

#include "graph/graph.h"

namespace voxport {

// Takes a graph that is already quantized, and replaces what our kernels run faster by Foreign operations.
// The flags are those of OnnxOptions.
Graph tune_for_onnxruntime(const Graph& graph, bool int8 = false, bool int4 = false);

}  // namespace voxport
