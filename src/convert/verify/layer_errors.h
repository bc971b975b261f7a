// The error after each layer of a written graph, for one call.
#pragma once

#include "convert/comparison.h"
#include "convert/reference/reference.h"
#include "formats/format.h"

namespace voxport {

// Of the file itself, in the order in which the layers run. A layer with no bias or gain is left out.
std::vector<Comparison> errors_by_layer(const Reference& reference, const Graph& graph, const GraphCall& call,
                                        const fs::path& file, const Engine& engine, Monitor& monitor);

// For a tuned build, whose fused operators do not show their layers' results: of the graph written again so that they
// do.
std::vector<Comparison> errors_by_layer(const Reference& reference, const Graph& graph, const GraphCall& call,
                                        const WriteOptions& options, const Engine& engine, Monitor& monitor);

}  // namespace voxport
