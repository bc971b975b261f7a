// Many channels to one. Ordinary recordings get the mean; a channel that has been silent so far does not dilute it,
// and one in opposite phase is turned over instead of cancelling the others.
#pragma once

#include <span>
#include <vector>

namespace voxport {

class Downmixer {
 public:
  explicit Downmixer(size_t channels) : channels_(channels) {}

  // The result is valid until the next call. Each block is judged as a whole, so it should last a syllable or more.
  std::span<const float> mix(std::span<const float> interleaved);

 private:
  struct Channel {
    bool heard = false;
    float sign = 1;
    float weight = 0;
  };

  void judge(std::span<const float> interleaved);

  std::vector<Channel> channels_;
  std::vector<float> mono_;
};

}  // namespace voxport
