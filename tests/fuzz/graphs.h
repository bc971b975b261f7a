// What the seeds of bundles and packages are written from.
#pragma once

#include "fuzz/files.h"
#include "graph/graph.h"

namespace voxport::fuzz {

// Between them they have every operation. They are tiny, as a fuzzer's speed follows the size of its inputs.
std::vector<Graph> small_graphs();

// The bundle that `voxport export` makes of the smallest checkpoint among the fixtures.
Files fresh_export(const std::string& format, Precision precision);

// Makes those of a graph file's constants that are of a moderate size, and says whether that was all of them.
bool make_constants(const std::vector<Value>& values);

}  // namespace voxport::fuzz
