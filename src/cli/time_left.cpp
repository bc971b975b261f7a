#include "cli/time_left.h"

#include <algorithm>

namespace voxport {
namespace {

// A gap of this length ends a burst.
constexpr TimeLeft::Seconds kBurstGap{0.25};
// Reports that go on for longer without such a gap are a steady flow.
constexpr TimeLeft::Seconds kLongestBurst{1};

}  // namespace

void TimeLeft::report(Time now, double done) {
  if (done <= latest_.done) return;
  const Seconds gap = now - latest_.time;
  longest_gap_ = std::max(longest_gap_, gap);
  if (gap >= kBurstGap) {
    settled_ = latest_;
    burst_start_ = now;
  }
  latest_ = {now, done};
  if (now - burst_start_ >= kLongestBurst) settled_ = latest_;
}

std::optional<TimeLeft::Seconds> TimeLeft::until(double total, Time now) const {
  const Report& known = now - latest_.time >= kBurstGap ? latest_ : settled_;
  if (known.done <= start_.done) return std::nullopt;
  const Seconds left = Seconds(known.time - start_.time) * (total - known.done) / (known.done - start_.done);
  // It counts down while the next batch is made, but not through a stall.
  return std::max(left - std::min<Seconds>(now - known.time, longest_gap_), Seconds(0));
}

}  // namespace voxport
