// The segments of one recording, put back in order: clips finish in any order, and channels overlap.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "pipeline/transcribe/transcript.h"

namespace voxport {

class Timeline {
 public:
  // Of a clip: when it starts, in seconds, and its track.
  using ClipKey = std::pair<double, size_t>;

  void expect(const ClipKey& clip) { pending_.insert(clip); }
  // No clip that is yet to be expected starts before `time`.
  void close_until(double time) { closed_ = time; }
  void add(const ClipKey& clip, std::vector<Segment> segments);

  bool waiting() const { return !pending_.empty(); }
  // No segment that is still to come starts before this.
  double settled() const;
  // In order of time; each segment once.
  std::vector<Segment> take_settled();

 private:
  std::set<ClipKey> pending_;
  double closed_ = 0;
  std::map<std::tuple<double, ClipKey, size_t>, Segment> segments_;
};

}  // namespace voxport
