// Gives words to speakers, by their times.
#pragma once

#include "pipeline/transcribe/transcript.h"

namespace voxport {

// The segments, cut where the speaker changes, in the order of their starts. Those of one label, and its `turns`, are
// in order of time, and the turns do not overlap. Words in a lane without any turn go to `fallback`.
std::vector<Segment> with_speakers(std::span<const Segment> segments, std::span<const Turn> turns,
                                   const std::string& fallback);

}  // namespace voxport
