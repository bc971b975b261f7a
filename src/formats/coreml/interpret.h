// The operations of an ML Program back to a graph.
#pragma once

#include "formats/coreml/program.h"
#include "graph/graph.h"

namespace voxport::coreml {

// Works out each result's type anew and compares it with the declared one. Errors name the operation.
Graph interpret(const Program& program, std::string name);

}  // namespace voxport::coreml
