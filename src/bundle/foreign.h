// A folder of graphs without a manifest, as other tools write them.
#pragma once

#include "bundle/manifest.h"
#include "formats/format.h"

namespace voxport {

// Whether it has graphs and no checkpoint. Some publishers put both in one folder, and the checkpoint gives the faster
// build.
bool holds_only_graphs(const fs::path& folder);

// The family is found from the graphs' metadata.
Manifest describe_foreign(const fs::path& folder);

GraphEntry describe_foreign_graph(const fs::path& file, const Format& format);

}  // namespace voxport
