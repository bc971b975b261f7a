// Lays a track's packets on its file's clock: silence before a late start, and in gaps. No sample is ever dropped, so
// where the timestamps go back the sound just goes on.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "audio/decode/decoder.h"

namespace voxport {

// In seconds: what one gap may add, and all of a track's together.
constexpr double kMaxGap = 3600;
constexpr double kMaxGaps = 6 * 3600;

struct Packet {
  double time = 0;             // Seconds since the file's start.
  std::vector<float> samples;  // Interleaved.
};

class PacketClock {
 public:
  PacketClock(int rate, int channels) : rate_(rate), channels_(channels) {}

  // A gap is held back until the packets after it show that it is not one wrong timestamp.
  void add(Packet packet);
  // Holds nothing back any longer: there are no more packets, or none for now.
  void flush() { place(/*may_wait=*/false); }

  // How many can be read.
  int64_t frames() const { return placed_ - read_; }
  // As Decoder::read, but may give 0 before the end.
  size_t read(std::span<float> into);
  std::optional<ClockJump> jump() const { return jump_; }

 private:
  struct Run {
    int64_t silent_frames;
    std::vector<float> samples;
    size_t taken = 0;
  };

  void place(bool may_wait);
  // Returns the seconds of silence that come before the first waiting packet.
  double silence_for(double gap);
  double seconds_of(const Packet& packet) const;

  double rate_;
  size_t channels_;
  std::deque<Packet> waiting_;
  double waiting_seconds_ = 0;
  std::deque<Run> runs_;
  int64_t placed_ = 0;
  int64_t read_ = 0;
  double shift_ = 0;  // From the timestamps to our clock.
  double silence_ = 0;
  bool went_back_ = false;
  std::optional<ClockJump> jump_;
};

}  // namespace voxport
