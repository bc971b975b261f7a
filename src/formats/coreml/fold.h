// With fixed shapes, much of what a graph works out is known when it is written: ranges, and tables of positions.
#pragma once

#include "graph/graph.h"

namespace voxport::coreml {

// Folds ranges, what only gives a constant another shape or type, and the products, sines and cosines of constants.
Graph fold_constants(const Graph& graph);

}  // namespace voxport::coreml
