// What the families share in the layout for Hugging Face's runtimes: optimum and transformers.js, which read ONNX, and
// optimum-intel and OpenVINO GenAI, which read IR.
#pragma once

#include "models/family.h"

namespace voxport {

constexpr std::string_view kOptimum = "optimum";

// Whether the layout is asked for in OpenVINO's form, and not in ONNX's.
bool is_for_optimum_intel(const LayoutRequest& request);
// Of the graph that optimum calls `name`.
std::string optimum_graph_name(const LayoutRequest& request, std::string_view name);
FileNaming optimum_file_naming(const LayoutRequest& request);

}  // namespace voxport
