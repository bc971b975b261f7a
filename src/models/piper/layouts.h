// The graphs of a voice. With several speakers, each takes `sid` after the inputs that are named here.
#pragma once

#include "graph/graph.h"
#include "models/piper/settings.h"

namespace voxport::piper {

constexpr std::string_view kPiperLayout = "piper";
constexpr const char* kHopKey = "hop_length";
constexpr const char* kContextKey = "context_frames";

// Cut where the length depends on the durations, and again so that the vocoder can stream:
//   encoder  input [1, phonemes], noise [1, phonemes, 2]  ->  durations [1, phonemes], mean, deviation
//   flow     mean, deviation, frame_phonemes [frames], noise [1, frames, latent]  ->  latent
//   vocoder  latent [1, frames, latent]  ->  waveform [1, samples]
std::vector<Graph> split_graphs(const Weights& w, const Settings& c);

// As Piper's own export: input [batch, phonemes], input_lengths, scales [3]  ->  output [batch, 1, 1, samples]. The
// durations [batch, 1, phonemes] come second, where piper-tts looks for alignments.
Graph whole_graph(const Weights& w, Settings c);
// How much noise that one draws for each id: two values for its duration, and enough for three frames. An id lasts two
// or three, and reading some noise twice cannot be heard.
constexpr int64_t noise_per_id(int64_t latent) { return 2 + (3 * latent); }
constexpr const char* kLatentKey = "latent_channels";

}  // namespace voxport::piper
