#include "server/events/wire_audio.h"

#include <utility>

namespace voxport {
namespace {

// G.711's two laws have a sign, three bits of exponent and four of mantissa. These give 16-bit values.
int from_mu_law(uint8_t code) {
  constexpr int kBias = 132;
  code = ~code;
  const int magnitude = ((((code & 15) << 3) + kBias) << ((code >> 4) & 7)) - kBias;
  return (code & 128) != 0 ? -magnitude : magnitude;
}

int from_a_law(uint8_t code) {
  code ^= 0x55;
  const int exponent = (code >> 4) & 7;
  const int mantissa = ((code & 15) << 4) + 8;
  const int magnitude = exponent == 0 ? mantissa : (mantissa + 256) << (exponent - 1);
  return (code & 128) != 0 ? magnitude : -magnitude;
}

float wire_sample(std::string_view bytes, WireFormat::Coding coding) {
  if (coding == WireFormat::Coding::mu_law) return static_cast<float>(from_mu_law(bytes[0])) / 0x1p15F;
  if (coding == WireFormat::Coding::a_law) return static_cast<float>(from_a_law(bytes[0])) / 0x1p15F;
  uint32_t bits = 0;
  for (const char byte : bytes) bits = (bits >> 8) | (uint32_t{static_cast<uint8_t>(byte)} << 24);
  return static_cast<float>(static_cast<int32_t>(bits)) / 0x1p31F;
}

}  // namespace

std::vector<float> WireDecoder::decode(std::string_view bytes, const WireFormat& format) {
  if (std::exchange(format_, format) != format) rest_.clear();
  rest_ += bytes;
  std::vector<float> samples(rest_.size() / format.width / format.channels);
  std::string_view left = rest_;
  for (float& sample : samples) {
    for (int channel = 0; channel < format.channels; ++channel, left.remove_prefix(format.width))
      sample += wire_sample(left.substr(0, format.width), format.coding) / static_cast<float>(format.channels);
  }
  rest_ = std::string(left);
  return samples;
}

}  // namespace voxport
