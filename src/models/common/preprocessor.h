// A front end as a graph of its own: `audio` and `audio_length` to `features` and `feature_length`.
#pragma once

#include <functional>

#include "graph/graph.h"
#include "models/tasks/graph_source.h"
#include "nn/layers.h"

namespace voxport {

// From audio [batch, samples] and lengths [batch].
using MakeFeatures = std::function<Frames(const Value& audio, const Value& lengths)>;

// For a layout with a fixed window of that many samples.
Graph window_preprocessor(int64_t window, const MakeFeatures& make);
// That graph if `graphs` has it, and otherwise one that is built now, for any batch and length.
std::unique_ptr<Session> load_preprocessor(const GraphSource& graphs, const MakeFeatures& make);

}  // namespace voxport
