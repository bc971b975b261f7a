// Kokoro's loop. It reads the files and the metadata that sherpa-onnx does.
#pragma once

#include "models/tasks/graph_source.h"
#include "models/tasks/synthesizer.h"

namespace voxport::kokoro {

constexpr const char* kTokensFile = "tokens.txt";
constexpr const char* kVoicesFile = "voices.bin";
constexpr const char* kVoiceNamesKey = "speaker_names";

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs);

}  // namespace voxport::kokoro
