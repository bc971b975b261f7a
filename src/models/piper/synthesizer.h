// The loop of a Piper voice.
#pragma once

#include "models/tasks/graph_source.h"
#include "models/tasks/synthesizer.h"

namespace voxport::piper {

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs);

}  // namespace voxport::piper
