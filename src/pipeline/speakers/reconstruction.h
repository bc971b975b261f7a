// From windows that overlap to turns. Each stretch goes to a voice, and the windows vote on each frame.
#pragma once

#include "pipeline/speakers/voices.h"

namespace voxport {

// In the segmenter's frames.
struct VoiceTurn {
  int64_t first = 0;
  int64_t end = 0;
  size_t voice = 0;
};

// Each list is in the order of the starts.
struct VoiceTurns {
  std::vector<VoiceTurn> all;
  std::vector<VoiceTurn> exclusive;  // Where several speak at once, only the likeliest.
};

// Of one lane's windows. A voice's turns that are less than `shortest_pause` frames apart are one. Where more speak at
// once than there are voices, the other has the number `voices.size()`.
VoiceTurns reconstruct_turns(std::span<const SegmentedWindow> windows, std::span<const Voice> voices,
                             int64_t shortest_pause);

}  // namespace voxport
