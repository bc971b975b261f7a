// From the stretches of all windows to the voices of a recording.
#pragma once

#include "base/monitor.h"
#include "pipeline/speakers/clustering_model.h"
#include "pipeline/speakers/stretches.h"

namespace voxport {

// A stretch with its place on the recording's clock.
struct PlacedStretch {
  const Stretch* stretch;
  const SegmentedWindow* window;
  size_t lane;
};

struct Voice {
  Embedding centroid;
  double seconds = 0;
};

struct VoiceSearch {
  size_t least = 1;
  size_t most = SIZE_MAX;
  double frame_seconds = 0;  // Of the segmenter.
  double step_seconds = 0;   // Between windows.
};

// There are fewer than `least` if no more can be told apart, and none only if there is no stretch. The stretches are
// in order of time within each lane. The time that it takes grows in proportion to their number.
std::vector<Voice> find_voices(std::span<const PlacedStretch> stretches, const ClusteringModel& model,
                               const VoiceSearch& search, const Monitor& monitor);

}  // namespace voxport
