#include "audio/decode/pcm.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace voxport {
namespace {

template <class Number>
Number load(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

float integer_sample(const char* bytes, size_t count) {
  uint32_t word = 0;
  for (size_t index = 0; index < count; ++index) {
    word = (word >> 8U) | (uint32_t{static_cast<uint8_t>(bytes[index])} << 24U);
  }
  if (count == 1) word ^= 0x8000'0000U;
  return static_cast<float>(std::bit_cast<int32_t>(word)) * 0x1p-31F;
}

float sample_at(const char* bytes, const PcmFormat& format) {
  if (format.kind == PcmFormat::Kind::integer) return integer_sample(bytes, format.sample_bytes);
  return format.sample_bytes == sizeof(float) ? load<float>(bytes) : static_cast<float>(load<double>(bytes));
}

}  // namespace

size_t read_pcm(PipeBuffer& bytes, const PcmFormat& format, std::span<float> into) {
  const std::string_view block = bytes.peek(into.size() * format.sample_bytes);
  const size_t frames = block.size() / format.frame_bytes();
  for (size_t index = 0; index < frames * format.channels; ++index) {
    into[index] = sample_at(&block[index * format.sample_bytes], format);
  }
  bytes.drop(block.size());
  return frames;
}

}  // namespace voxport
