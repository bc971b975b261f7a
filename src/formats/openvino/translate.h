// A graph's operations as OpenVINO's.
#pragma once

#include "formats/openvino/ir.h"
#include "graph/graph.h"

namespace voxport {

Ir translate_to_openvino(const Graph& graph);

}  // namespace voxport
