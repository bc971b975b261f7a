// Reads what ffmpeg is told to answer with: Matroska with one track of little-endian floats. It is the plainest of
// ffmpeg's formats that keeps the timestamps.
#pragma once

#include "audio/decode/packet_clock.h"
#include "base/os/pipe.h"

namespace voxport {

class MatroskaStream {
 public:
  explicit MatroskaStream(PipeBuffer bytes) : bytes_(std::move(bytes)) {}

  // Waits for it. False if the stream ends first.
  bool read_header();
  int rate() const { return rate_; }
  int channels() const { return channels_; }

  // Waits a moment. Nothing if none came, or at the end.
  std::optional<Packet> next();
  bool ended() const { return ended_; }

 private:
  // False if there is none yet.
  bool read_element();
  void read_block(std::string_view content);

  PipeBuffer bytes_;
  int rate_ = 0;
  int channels_ = 0;
  int64_t cluster_milliseconds_ = 0;
  std::optional<Packet> packet_;
  bool ended_ = false;
};

}  // namespace voxport
