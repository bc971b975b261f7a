// A folder of graphs without a manifest, as sherpa-onnx's scripts and optimum-intel write them.
#pragma once

#include "bundle/manifest.h"

namespace voxport {

// Whether it has graphs and no checkpoint. Some publishers put both in one folder, and the checkpoint gives the faster
// build.
bool holds_only_graphs(const fs::path& folder);

// The family is found from the graphs' metadata; for IR, with config.json's first architecture under "architecture".
Manifest describe_foreign(const fs::path& folder);

// What a name such as "encoder.int8.onnx" says.
GraphEntry describe_onnx_file(const fs::path& file);

}  // namespace voxport
