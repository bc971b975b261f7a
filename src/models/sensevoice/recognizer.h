// The loop for every layout of SenseVoice, and for the folders that sherpa-onnx's script writes.
#pragma once

#include "models/tasks/graph_source.h"
#include "models/tasks/recognizer.h"

namespace voxport::sensevoice {

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs);

}  // namespace voxport::sensevoice
