// The loop for every layout of wav2vec2.
#pragma once

#include "models/tasks/graph_source.h"
#include "models/tasks/recognizer.h"

namespace voxport::wav2vec2 {

// In the metadata of a model that has an adapter for each language: the one that it was built with.
constexpr const char* kAdapterLanguageKey = "adapter_language";

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs);

}  // namespace voxport::wav2vec2
