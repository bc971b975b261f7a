// wav2vec2 as optimum exports it: samples that a feature extractor has normalised, with no lengths, to logits.
#pragma once

#include "models/family.h"
#include "models/wav2vec2/config.h"
#include "nn/weights.h"

namespace voxport::wav2vec2 {

// The graph, and the files of transformers' model, feature extractor and tokenizer.
Layout optimum_layout(const LayoutRequest& request, const Checkpoint& checkpoint, const Weights& w, Settings c);

bool is_optimum_graph(const Session& network);
// From audio [rows, samples] and lengths to logits [rows, frames, vocabulary] and lengths, as in the other layouts.
// Such a graph would take padding for sound, so each row runs alone.
std::vector<Tensor> run_optimum_graph(const Session& network, const std::vector<Tensor>& inputs);

}  // namespace voxport::wav2vec2
