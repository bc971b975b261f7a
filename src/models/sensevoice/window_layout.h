// SenseVoice on a fixed window.
#pragma once

#include "graph/graph.h"
#include "models/sensevoice/network.h"

namespace voxport::sensevoice {

// "preprocessor", then "model", for `window` samples.
std::vector<Graph> window_graphs(int64_t window, const Weights& w, const Settings& c);

}  // namespace voxport::sensevoice
