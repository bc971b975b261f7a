// A graph to the operations of an ML Program.
#pragma once

#include "formats/coreml/program.h"
#include "graph/graph.h"

namespace voxport::coreml {

// Every optional parameter is written out: Apple's runtime refuses some omissions that its documentation allows.
Program translate(const Graph& graph, Precision precision, const Monitor& monitor);

}  // namespace voxport::coreml
