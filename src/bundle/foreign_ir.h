// A folder of OpenVINO IR that another tool wrote, such as optimum-intel.
#pragma once

#include <set>

#include "bundle/manifest.h"

namespace voxport {

// Whether `name`, one of a folder's `names`, is a graph. A tokenizer is not, as it needs an extension of OpenVINO.
bool is_ir_graph(const fs::path& name, const std::set<fs::path>& names);

// The family is found from each graph's metadata, with config.json's first architecture under "architecture".
Manifest describe_foreign_ir(const fs::path& folder, const std::set<fs::path>& names);

}  // namespace voxport
