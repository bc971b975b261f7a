// The tuned operators, and the pass that puts them into a graph. Each has a file in operators/, with its schema, the
// rule that chooses it and the call into its kernel. Writers and engines know them only through this header.
#pragma once

#include "fusion/common/operator.h"
#include "graph/graph.h"

namespace voxport::fusion {

// In the order in which their rules are tried.
const std::vector<Operator>& operators();

// What `fuse` asks of this CPU. Its result runs on any other, but is slow on one of another kind.
std::string_view cpu_kind();

// Takes a graph that is already quantized, and replaces what our kernels run faster by Foreign operations of kDomain.
Graph fuse(const Graph& graph, const FusionOptions& options = {});

}  // namespace voxport::fusion
