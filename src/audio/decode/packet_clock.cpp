#include "audio/decode/packet_clock.h"

#include <algorithm>
#include <cmath>

namespace voxport {
namespace {

// In seconds. Timestamps wander a little, those of browsers most, without any sound being lost.
constexpr double kShortestGap = 0.1;
constexpr double kShortestStepBack = 1;
// One damaged timestamp may move a whole Matroska cluster, which lasts up to 5 s.
constexpr double kMaxConfirmationSeconds = 6;

}  // namespace

double PacketClock::seconds_of(const Packet& packet) const {
  const size_t frames = packet.samples.size() / channels_;
  return static_cast<double>(frames) / rate_;
}

void PacketClock::add(Packet packet) {
  if (packet.samples.empty()) return;
  waiting_seconds_ += seconds_of(packet);
  waiting_.push_back(std::move(packet));
  place(/*may_wait=*/true);
}

void PacketClock::place(bool may_wait) {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    Packet& packet = waiting_.front();
    const double gap = packet.time + shift_ - (static_cast<double>(placed_) / rate_);
    if (may_wait && gap >= kShortestGap &&
        waiting_seconds_ - seconds_of(packet) < std::min(gap, kMaxConfirmationSeconds))
      return;
    const int64_t silence = std::llround(silence_for(gap) * rate_);
    waiting_seconds_ -= seconds_of(packet);
    placed_ += silence + static_cast<int64_t>(packet.samples.size() / channels_);
    runs_.push_back({silence, std::move(packet.samples)});
  }
}

double PacketClock::silence_for(double gap) {
  // After a step back ffmpeg repeats the latest timestamp, until the true ones have caught up with it.
  went_back_ = gap < (went_back_ ? 0 : -kShortestStepBack);
  if (went_back_) shift_ -= gap;
  if (gap < kShortestGap) return 0;

  // After a real gap the timestamps advance as fast as the sound.
  const double sound = waiting_seconds_ - seconds_of(waiting_.back());
  const double lag = sound - (waiting_.back().time - waiting_.front().time);
  const bool confirmed = lag <= std::min(sound / 2, kShortestStepBack / 2);
  if (confirmed && gap <= kMaxGap && silence_ + gap <= kMaxGaps) {
    silence_ += gap;
    return gap;
  }
  if (confirmed && !jump_) jump_ = {static_cast<double>(placed_) / rate_, gap};
  if (confirmed || gap >= kShortestStepBack) shift_ -= gap;
  return 0;
}

size_t PacketClock::read(std::span<float> into) {
  size_t filled = 0;
  while (filled < into.size() && !runs_.empty()) {
    Run& run = runs_.front();
    const size_t silence = std::min<uint64_t>(run.silent_frames, (into.size() - filled) / channels_);
    std::ranges::fill(into.subspan(filled, silence * channels_), 0.0F);
    run.silent_frames -= static_cast<int64_t>(silence);
    filled += silence * channels_;
    const size_t count = std::min(run.samples.size() - run.taken, into.size() - filled);
    std::ranges::copy(std::span(run.samples).subspan(run.taken, count), into.subspan(filled).begin());
    filled += count;
    run.taken += count;
    if (run.taken == run.samples.size()) runs_.pop_front();
  }
  read_ += static_cast<int64_t>(filled / channels_);
  return filled / channels_;
}

}  // namespace voxport
