// Graphs without a manifest, as other tools write them and as some makers publish them.
#pragma once

#include "bundle/manifest.h"

namespace voxport {

// Whether it has graphs and no checkpoint. Some publishers put both in one folder, and the checkpoint gives the faster
// build.
bool holds_only_graphs(const fs::path& folder);

// The family is found from the graphs' metadata.
Manifest describe_foreign(const fs::path& folder);

// Whether a family finds a graph of its makers' at `path`, which is one of its files or their folder.
bool is_published(const fs::path& path);
// Such a graph as a bundle, if its family can run it as it is.
std::optional<Manifest> describe_published(const fs::path& path);

}  // namespace voxport
