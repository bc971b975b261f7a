// The loop for every layout of SenseVoice, and for the folders that sherpa-onnx's script writes.
#pragma once

#include "models/graph_source.h"
#include "models/recognizer.h"

namespace voxport::sensevoice {

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs);

}  // namespace voxport::sensevoice
