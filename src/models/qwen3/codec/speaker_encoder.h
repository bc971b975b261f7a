// The ECAPA-TDNN that sums up a voice in one vector, with its mel front end.
#pragma once

#include "graph/graph.h"
#include "nn/weights.h"

namespace voxport::qwen3 {

// audio [batch, samples] at 24 kHz to speaker_embedding [batch, width]. `config` is the model's speaker_encoder_config.
Graph speaker_encoder_graph(const Weights& w, const Config& config);

}  // namespace voxport::qwen3
