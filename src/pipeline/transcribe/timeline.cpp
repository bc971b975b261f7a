#include "pipeline/transcribe/timeline.h"

#include <algorithm>

namespace voxport {

void Timeline::add(const ClipKey& clip, std::vector<Segment> segments) {
  pending_.erase(clip);
  // A clip's segments keep their order, whatever their times.
  double reached = clip.first;
  for (size_t index = 0; index < segments.size(); ++index) {
    reached = std::max(reached, segments[index].start);
    segments_.emplace(std::tuple(reached, clip, index), std::move(segments[index]));
  }
}

double Timeline::settled() const { return waiting() ? std::min(closed_, pending_.begin()->first) : closed_; }

std::vector<Segment> Timeline::take_settled() {
  std::vector<Segment> taken;
  while (!segments_.empty() && std::get<0>(segments_.begin()->first) < settled()) {
    taken.push_back(std::move(segments_.extract(segments_.begin()).mapped()));
  }
  return taken;
}

}  // namespace voxport
