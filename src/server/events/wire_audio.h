// Samples as the live protocols send them, in pieces that may end inside a sample.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace voxport {

struct WireFormat {
  enum class Coding : uint8_t { linear, mu_law, a_law };
  bool operator==(const WireFormat&) const = default;
  size_t bytes_in_second() const { return static_cast<size_t>(rate) * width * channels; }

  Coding coding = Coding::linear;
  int rate = 24000;
  int width = 2;  // In bytes. Linear samples are signed and little-endian.
  int channels = 1;
};

class WireDecoder {
 public:
  // The mean of the channels, in [-1, 1].
  std::vector<float> decode(std::string_view bytes, const WireFormat& format);

 private:
  WireFormat format_;
  std::string rest_;
};

}  // namespace voxport
