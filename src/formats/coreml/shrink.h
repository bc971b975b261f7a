// What fp16 and int8 mean in Core ML: smaller weights, and fp16 arithmetic, the only kind that the Neural Engine has.
//
// One rule decides: an operation computes in fp16 only where the weights show that no input can make it overflow.
// - Products, convolutions and norms do if their operands are bounded, as all are after the first norm or a clamp.
// - The lighter operations between them follow their operands.
// - A value that could be too large, as a residual stream often could, is held divided by a power of two. Sums
//   carry that scale along, and a norm takes it off.
// - What has no bound (front ends), what would need too large a scale, attention scores that would need any, and the
//   layers whose Tolerance says so stay fp32. So do very long residual streams and their norms, where rounding adds up.
#pragma once

#include "base/monitor.h"
#include "graph/graph.h"

namespace voxport::coreml {

// A layer that computes its result over 2^N has this and N after its bias's name, so that a reader can tell.
constexpr std::string_view kScaleMark = "_over_2_to_";

// Of a graph that has only Core ML's operations, in fp32. The types of its inputs and outputs stay.
Graph shrink(const Graph& graph, Precision precision, const Monitor& monitor);

}  // namespace voxport::coreml
