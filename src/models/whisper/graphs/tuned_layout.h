// Whisper's graphs as our own loop wants them: a cache for each layer, grown in place, and logits for the last token.
#pragma once

#include "models/whisper/graphs/config.h"
#include "nn/weights.h"

namespace voxport::whisper {

// `precision` is that of a LayoutRequest.
std::vector<Graph> tuned_graphs(Precision precision, const Weights& w, const Settings& c);

// The last outputs of those two graphs: [1, positions, heads, head size], and [rows, heads, head size] for the last
// token.
constexpr std::string_view kAlignmentKeys = "alignment.keys";
constexpr std::string_view kAlignmentQueries = "alignment.queries";

// In int8 and int4, keys and values are packed, and the encoder takes any number of a window's first frames. Stored
// keys and values stand in for the rest. "..." is one port for each layer:
//   encoder   mel, padding...                                    to  audio..., own..., alignment.keys
//   decoder   tokens, offset, past..., audio..., runs, padding...  to  logits, present..., alignment.queries
// `audio` is what the decoder attends to. `own` is what the encoder did, which only the making of a store needs.
constexpr std::string_view kPaddingPort = "padding";
// The decoder that takes them is also told which of its positions to give logits for.
constexpr std::string_view kScoredPort = "scored_positions";
// A row has this many runs of `audio`; see fusion::packed_cross_attention.
constexpr int64_t kAudioRuns = 2;

}  // namespace voxport::whisper
