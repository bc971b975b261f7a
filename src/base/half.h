// The two 16-bit float formats, as element types that convert to and from float.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace voxport {

// IEEE 754 binary16.
class Float16 {
 public:
  static constexpr float kMax = 65504;

  explicit Float16(float value) {
    const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16U) & 0x8000U;
    const float magnitude = std::fabs(value);
    const auto bits = std::bit_cast<uint32_t>(magnitude);
    uint32_t result = 0;
    if (!(magnitude < 65520.0F)) {
      result = std::isnan(value) ? 0x7E00U : 0x7C00U;
    } else if (magnitude < 0x1p-14F) {
      // Floats next to 0.5 are spaced as binary16's subnormals are, so this sum does the rounding.
      result = std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F);
    } else {
      result = (bits - (112U << 23U) + 0xFFFU + ((bits >> 13U) & 1U)) >> 13U;
    }
    bits_ = static_cast<uint16_t>(sign | result);
  }

  explicit operator float() const {
    // Masks in place of branches, so that a loop of these becomes SIMD.
    const int32_t rest = bits_ & 0x7FFF;
    const int32_t is_subnormal = -static_cast<int32_t>(rest < 0x400);
    const int32_t is_not_finite = -static_cast<int32_t>(rest >= 0x7C00);
    const int32_t normal = ((rest << 13) + (112 << 23)) | (is_not_finite & 0x7F800000);
    const auto subnormal = std::bit_cast<int32_t>(static_cast<float>(rest) * 0x1p-24F);
    return std::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) | ((bits_ & 0x8000) << 16));
  }

 private:
  uint16_t bits_;
};

// The upper half of a float.
class BFloat16 {
 public:
  explicit BFloat16(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    bits_ = static_cast<uint16_t>(std::isnan(value) ? 0x7FC0U : (bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U);
  }

  explicit operator float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits_) << 16U); }

 private:
  uint16_t bits_;
};

}  // namespace voxport
