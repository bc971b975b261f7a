// Linear layers with 4-bit weights, as ONNX Runtime's MatMulNBits. No standard operator multiplies by such weights.
#pragma once

#include "graph/graph.h"

namespace voxport {

// The operator takes blocks whose size is a power of two in this range.
constexpr int64_t kSmallestInt4Block = 16;
constexpr int64_t kLargestInt4Block = 256;

// Replaces the layers that tolerate int4. One whose inputs do not divide into such blocks gets smaller ones, or stays.
Graph with_int4_layers(const Graph& graph, int64_t block_size);

}  // namespace voxport
