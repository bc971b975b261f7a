// Runs the network on windows of audio.
#pragma once

#include "models/tasks/graph_source.h"
#include "models/tasks/speaker_segmenter.h"

namespace voxport::pyannet {

std::unique_ptr<SpeakerSegmenter> load_segmenter(const GraphSource& graphs);

}  // namespace voxport::pyannet
