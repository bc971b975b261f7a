#pragma once

#include "models/graph_source.h"
#include "models/recognizer.h"

namespace voxport::whisper {

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs);

}  // namespace voxport::whisper
