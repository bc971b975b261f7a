// Runs the front end, the trunk and the pooling, each of any length, also where their graphs have fixed shapes.
#pragma once

#include "models/tasks/graph_source.h"
#include "models/tasks/speaker_embedder.h"

namespace voxport::wespeaker {

std::unique_ptr<SpeakerEmbedder> load_embedder(const GraphSource& graphs);

}  // namespace voxport::wespeaker
