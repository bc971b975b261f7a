#include "pipeline/transcribe/held_segments.h"

#include <algorithm>
#include <cmath>

#include "pipeline/transcribe/attribution.h"

namespace voxport {

void HeldSegments::set_speakers(std::vector<Turn> exclusive, std::string fallback) {
  turns_ = std::move(exclusive);
  fallback_ = std::move(fallback);
}

std::vector<Segment> HeldSegments::pass(std::vector<Segment> segments, double settled) {
  for (Segment& segment : segments) {
    has_several_tracks_ |= !held_.empty() && held_.back().track != segment.track;
    held_.push_back(std::move(segment));
  }
  if (!std::isinf(settled) && (awaits_speakers_ || !has_several_tracks_)) return {};
  if (turns_) held_ = with_speakers(held_, *turns_, fallback_);
  for (Segment& segment : held_) {
    if (!has_several_tracks_) segment.track = 0;
    sentences_.add(std::move(segment));
  }
  held_.clear();
  return sentences_.take(hurries_ ? INFINITY : settled);
}

}  // namespace voxport
