// Graphs as Core ML packages for iOS 17, and back. Neither direction needs an Apple system.
#pragma once

#include "formats/format.h"

namespace voxport {

Format coreml_format();

constexpr std::string_view kPackageExtension = ".mlpackage";

// The graph's shapes must be fixed. The same graph always gives the same bytes.
void write_coreml(const Graph& graph, const fs::path& package, Precision precision, Monitor& monitor);

// A graph that computes what the package does, with lazy weights. It computes in f32, and rounds each result that the
// package declares as fp16. Reads only the operations that we write, and refuses whatever Core ML might.
Graph read_coreml(const fs::path& package);

}  // namespace voxport
