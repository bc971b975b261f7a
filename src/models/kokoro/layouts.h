// Kokoro's graphs.
#pragma once

#include "graph/graph.h"
#include "models/kokoro/settings.h"

namespace voxport::kokoro {

constexpr std::string_view kClientLayout = "kokoro-onnx";

// Cut where the length depends on the durations, and where a phase depends on all the pitch before it:
//   encoder  input_ids [1, tokens], style [1, 256]  ->  durations [1, tokens], prosody, content
//   contours prosody, frame_tokens [frames], style  ->  pitch [1, 2 frames, 1], energy
//   source   pitch  ->  source
//   decoder  content, frame_tokens, pitch, energy, source, style  ->  waveform [1, samples]
std::vector<Graph> split_graphs(const Weights& w, const Settings& c);

// As it was published: input_ids, style, speed [1]  ->  waveform [1, samples]. Then `duration` [tokens], as kokoro-onnx
// wants it for its timings.
Graph whole_graph(const Weights& w, Settings c);

}  // namespace voxport::kokoro
