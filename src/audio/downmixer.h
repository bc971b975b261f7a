// Many channels to one. Ordinary recordings get the mean; a channel that has been silent so far does not dilute it,
// and one in opposite phase is inverted instead of cancelling the others. Surround sound is mixed by its layout.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "audio/decode/layout.h"

namespace voxport {

class Downmixer {
 public:
  Downmixer(size_t channels, const Layout& layout, int rate);

  // The result is valid until the next call. Each block is judged as a whole, so it should last a syllable or more.
  std::span<const float> mix(std::span<const float> interleaved);

 private:
  struct Channel {
    float share = 1;
    bool low_frequency = false;
    bool has_sounded = false;
    float sign = 1;
    std::optional<float> weight;
  };

  void update_channels(std::span<const float> interleaved);

  std::vector<Channel> channels_;
  int rate_;
  bool has_centre_;
  std::vector<float> mono_;
};

}  // namespace voxport
