// The files that every other form of a graph is compared with: fp32, with each compound operation spelled out.
#pragma once

#include "formats/format.h"

namespace voxport {

// The default engine runs it.
constexpr std::string_view kReferenceFormat = "onnx";

std::string reference_file_name(const Graph& graph);
// Writes that file, and its weights beside it, into `folder`. Its noise comes from inputs after the others, as engines
// present that of any written graph, so that both sides of a comparison can be given the same.
void write_reference(const Graph& graph, const fs::path& folder, Monitor& monitor);

}  // namespace voxport
