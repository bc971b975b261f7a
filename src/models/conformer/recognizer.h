// The loop for every layout of GigaAM, Parakeet and Haas, and for the folders that sherpa-onnx's scripts write.
#pragma once

#include "models/tasks/graph_source.h"
#include "models/tasks/recognizer.h"
#include "text/tokenizers/vocabulary.h"

namespace voxport::conformer {

// Gives seconds if the model with this vocabulary is known to do better with shorter clips.
using UsualClip = std::optional<double> (*)(const Vocabulary& vocabulary);

// `name` is for errors; `clip_seconds` is the longest audio that the model was trained on.
std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs, std::string name, double clip_seconds,
                                            UsualClip usual_clip = nullptr);

}  // namespace voxport::conformer
