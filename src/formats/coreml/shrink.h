// What fp16 and int8 mean in Core ML: smaller weights, and fp16 arithmetic, the only kind that the Neural Engine has.
//
// One rule decides: an operation computes in fp16 only where the weights show that no input can make it overflow.
// - Products and convolutions do if their operands are bounded, as all are after the first norm. A layer whose result
//   could be too large gets its weights divided by a power of two, and its result multiplied back in fp32.
// - The lighter operations between them follow their operands.
// - Norms, the sums that they read (residual streams), all before the first of them (front ends), and the layers whose
//   Tolerance says so stay fp32.
#pragma once

#include "base/monitor.h"
#include "graph/graph.h"

namespace voxport::coreml {

// Of a graph that has only Core ML's operations, in fp32. The types of its inputs and outputs stay.
Graph shrink(const Graph& graph, Precision precision, const Monitor& monitor);

}  // namespace voxport::coreml
