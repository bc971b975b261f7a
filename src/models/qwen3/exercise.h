// Runs every graph of a bundle, also those that speaking has no need of. See Family::exercise.
#pragma once

#include "base/monitor.h"
#include "models/tasks/graph_source.h"

namespace voxport::qwen3 {

void exercise(const GraphSource& graphs, const fs::path& recording, Monitor& monitor);

}  // namespace voxport::qwen3
