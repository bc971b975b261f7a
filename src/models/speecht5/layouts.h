// SpeechT5's graphs as runtimes want them. Every layout has an encoder_model, a decoder_model, a postnet and a vocoder,
// and differs in the first two.
#pragma once

#include "graph/graph.h"
#include "models/speecht5/config.h"

namespace voxport::speecht5 {

// The decoder takes one frame and its noise, and has a cache for each layer. The encoder gives the keys and values of
// the cross-attention, in `memory_type`.
std::vector<Graph> own_graphs(DType memory_type, const Weights& w, const Settings& c);

// For optimum-intel and OpenVINO GenAI. The decoder takes all frames so far, and samples its own noise.
constexpr std::string_view kOptimumLayout = "optimum-intel";
constexpr std::string_view kOptimumPrefix = "openvino_";
std::vector<Graph> optimum_graphs(const Weights& w, const Settings& c);

// Neither knows of padding: a row is given to them alone, at its own length.
Graph postnet_graph(std::string_view prefix, const Weights& w, const Settings& c);
Graph vocoder_graph(std::string_view prefix, int64_t mels, const Weights& w, const VocoderSettings& c);

// Keys of the vocoder's metadata.
constexpr const char* kSampleRateKey = "sample_rate";
constexpr const char* kHopKey = "hop_length";
constexpr const char* kContextKey = "context_frames";

}  // namespace voxport::speecht5
