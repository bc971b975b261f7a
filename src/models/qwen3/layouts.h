// The graphs of the two language models. Those of the codec and the speaker encoder are in codec/.
#pragma once

#include "graph/graph.h"
#include "models/qwen3/network.h"

namespace voxport::qwen3 {

// The names and types that Olive's recipe for this model gives.
constexpr std::string_view kOliveLayout = "olive";

// text_embed, codec_embed, residual_embed and code_predictor_step, which both layouts have.
std::vector<Graph> common_graphs(const Weights& w, const Settings& c);
// talker, talker_cache and code_predictor.
std::vector<Graph> olive_graphs(const Weights& w, const Settings& c);
// talker_step: its caches grow in place, each row has a length of its own, and only the last position comes out.
Graph tuned_talker(DType cache_type, const Weights& w, const Settings& c);

}  // namespace voxport::qwen3
