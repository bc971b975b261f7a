// The front of the linear kernel: gathers a row of x, normalises it and turns it into bytes.
#if defined(VOXPORT_KERNELS_QUANTIZE_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_QUANTIZE_ROWS_INL_H
#undef VOXPORT_KERNELS_QUANTIZE_ROWS_INL_H
#else
#define VOXPORT_KERNELS_QUANTIZE_ROWS_INL_H
#endif

#include <algorithm>
#include <cmath>

#include "kernels/linear.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

// Arm's dot product wants both sides signed; x86 wants the activations unsigned.
constexpr bool kSignedLevels = HWY_ARCH_ARM;

// An input is (level - zero) * scale.
struct RowScale {
  float scale;
  int32_t zero;
  int32_t minus_zero_twice;  // As two 16-bit numbers, for a broadcast straight from memory.
};

inline void gather_row(const Linear& linear, int64_t row, float* to) {
  const int64_t channels = linear.weights.inputs / linear.window.taps;
  for (int64_t tap = 0; tap < linear.window.taps; ++tap, to += channels) {
    const int64_t source = linear.window.source(row, tap);
    source < 0 ? std::fill_n(to, channels, 0.0F) : std::copy_n(linear.x + (source * channels), channels, to);
  }
}

// `row` is padded with zeros to whole groups, and stays so.
inline void normalize_row(const Linear& linear, float* row) {
  const int64_t width = linear.weights.inputs;
  Floats even = splat(0);
  Floats odd = splat(0);
  for (int64_t i = 0; i < width; i += 2 * kLanes) {
    even = hn::Add(even, load(row + i));
    odd = hn::Add(odd, load(row + i + kLanes));
  }
  const Floats mean = splat(hn::ReduceSum(kF32, hn::Add(even, odd)) / static_cast<float>(width));
  Floats squares = splat(0);
  for (int64_t i = 0; i < width; i += kLanes) {
    Floats centred = hn::Sub(load(row + i), mean);
    if (width - i < kLanes) centred = hn::IfThenElseZero(hn::FirstN(kF32, width - i), centred);
    squares = hn::MulAdd(centred, centred, squares);
  }
  const float variance = hn::ReduceSum(kF32, squares) / static_cast<float>(width);
  const Floats factor = splat(1 / std::sqrt(variance + linear.norm_epsilon));
  const float* weight = linear.norm_weight;
  const float* bias = linear.norm_bias;
  for (int64_t i = 0; i < width; i += kLanes) {
    const Floats unit = hn::Mul(hn::Sub(load(row + i), mean), factor);
    const Floats shift = bias != nullptr ? load(bias + i, width - i) : splat(0);
    store(hn::MulAdd(unit, load(weight + i, width - i), shift), row + i);
  }
}

inline RowScale choose_scale(const float* row, int64_t padded) {
  Floats low = splat(0);
  Floats high = splat(0);
  auto longest = hn::Zero(kQuad);
  for (int64_t group = 0; group < padded; group += kGroupInputs) {
    Floats squares = splat(0);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kGroupInputs; i += kLanes) {
      const Floats values = load(row + group + i);
      low = hn::Min(low, values);
      high = hn::Max(high, values);
      squares = hn::MulAdd(values, values, squares);
    }
    const auto by_place = sum_of_quads(squares);
    longest = hn::Max(longest, hn::Add(by_place, hn::Reverse2(kQuad, by_place)));
  }
  // Below this, squares underflow.
  constexpr float kSmallestScale = 1e-18F;
  const float lowest = hn::ReduceMin(kF32, low);
  const float length = std::sqrt(hn::ReduceMax(kQuad, longest));
  const float scale =
      std::max({kSmallestScale, (hn::ReduceMax(kF32, high) - lowest) / 255, length / kActivationLength});
  const auto zero = static_cast<int32_t>(std::lrint(-lowest / scale) & 0xFF);
  return {scale, kSignedLevels ? zero - 128 : zero, static_cast<int32_t>(static_cast<uint16_t>(-zero) * 0x10001U)};
}

// `values` is working memory for `padded` floats. The groups of the result are `group_stride` apart.
inline RowScale quantize_row(const Linear& linear, int64_t row, int64_t padded, float* values, uint8_t* levels,
                             int64_t group_stride) {
  gather_row(linear, row, values);
  std::fill(values + linear.weights.inputs, values + padded, 0.0F);
  if (linear.norm_weight != nullptr) normalize_row(linear, values);

  const RowScale result = choose_scale(values, padded);
  const Floats factor = splat(1 / result.scale);
  const Ints offset = hn::Set(kI32, result.zero - hwy::BitCastScalar<int32_t>(kRounder));
  using Level = std::conditional_t<kSignedLevels, int8_t, uint8_t>;
  constexpr hn::ScalableTag<Level> kLevels;
  for (int64_t i = 0; i < padded; i += 4 * kLanes) {
    Ints rounded[4];
#pragma GCC unroll 4
    for (int64_t part = 0; part < 4; ++part) {
      const Floats shifted = hn::MulAdd(load(values + i + (part * kLanes)), factor, splat(kRounder));
      rounded[part] = hn::Add(hn::BitCast(kI32, shifted), offset);
    }
    const auto bytes = hn::OrderedDemote2To(kLevels, hn::OrderedDemote2To(kI16, rounded[0], rounded[1]),
                                            hn::OrderedDemote2To(kI16, rounded[2], rounded[3]));
    hn::StoreU(bytes, kLevels,
               reinterpret_cast<Level*>(levels + (i / kGroupInputs * group_stride) + (i % kGroupInputs)));
  }
  return result;
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
