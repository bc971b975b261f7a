// Qwen3-TTS as the pipeline sees it.
#pragma once

#include "models/tasks/graph_source.h"
#include "models/tasks/synthesizer.h"

namespace voxport::qwen3 {

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs);

}  // namespace voxport::qwen3
