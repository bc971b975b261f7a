// Whisper's graphs as runtimes want them. In each, the encoder gives what the decoder's cross-attention looks at.
#pragma once

#include "models/family.h"
#include "models/whisper/config.h"
#include "nn/weights.h"

namespace voxport::whisper {

// "<prefix>encoder" and "<prefix>decoder". The decoder takes and gives the whole cache of all layers.
std::vector<Graph> sherpa_graphs(const std::string& prefix, const Weights& w, const Settings& c);
// What that decoder keeps. Its files do not say so when another tool wrote them.
std::vector<State> sherpa_states();

// A cache for each layer, grown in place, and logits for the last token only. `memory_type` is that of the
// cross-attention's keys and values, which every step reads whole.
std::vector<Graph> tuned_graphs(DType memory_type, const Weights& w, const Settings& c);

// The last outputs of those two graphs: [1, positions, heads, head size], and [rows, heads, head size] for the last
// token.
constexpr std::string_view kAlignmentKeys = "alignment.keys";
constexpr std::string_view kAlignmentQueries = "alignment.queries";

// The encoder alone, which whisper.cpp runs in place of its own. `window` may only be the model's.
constexpr std::string_view kWhisperCppLayout = "whisper.cpp";
Layout whisper_cpp_layout(std::optional<int64_t> window, const Weights& w, const Settings& c);

}  // namespace voxport::whisper
