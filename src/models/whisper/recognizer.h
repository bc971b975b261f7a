// The loop for every layout of Whisper that has a decoder: windows, languages, and new attempts at those that fail.
#pragma once

#include "models/tasks/graph_source.h"
#include "models/tasks/recognizer.h"

namespace voxport::whisper {

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs);

}  // namespace voxport::whisper
