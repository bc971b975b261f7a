// The front of the linear kernel: gathers a row of x, normalises it and turns it into bytes.
#if defined(VOXPORT_KERNELS_QUANTIZE_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_QUANTIZE_ROWS_INL_H
#undef VOXPORT_KERNELS_QUANTIZE_ROWS_INL_H
#else
#define VOXPORT_KERNELS_QUANTIZE_ROWS_INL_H
#endif

#include <algorithm>

#include "kernels/linear/linear.h"
#include "kernels/linear/linear_tile-inl.h"
#include "kernels/norm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

// The row that the product reads, padded with zeros to whole groups. It is made in `memory` unless x has it so.
inline const float* prepare_row(const Linear& linear, int64_t row, int64_t padded, float* memory) {
  const int64_t inputs = linear.weights.inputs;
  const int64_t channels = inputs / linear.window.taps;
  const float* values = memory;
  for (int64_t tap = 0; tap < linear.window.taps; ++tap) {
    const int64_t source = linear.window.source(row, tap);
    if (source < 0) {
      std::fill_n(memory + (tap * channels), channels, 0.0F);
    } else if (linear.half_input) {
      const uint16_t* from = static_cast<const uint16_t*>(linear.x) + (source * channels);
      for_each_vector(channels, [&](int64_t i, auto count)
                                    HWY_ATTR { store(load(from + i, count), memory + (tap * channels) + i, count); });
    } else if (channels == padded) {
      values = static_cast<const float*>(linear.x) + (source * channels);
    } else {
      std::copy_n(static_cast<const float*>(linear.x) + (source * channels), channels, memory + (tap * channels));
    }
  }
  std::fill(memory + inputs, memory + padded, 0.0F);
  if (linear.norm.gain != nullptr) {
    normalize(linear.norm, values, inputs, memory);
    values = memory;
  }
  if (!linear.silu_first) return values;
  for (int64_t i = 0; i < padded; i += kLanes) store(silu(load(values + i)), memory + i);
  return memory;
}

// Joins a vector's groups of four lanes.
template <class Vector, class Join>
HWY_INLINE auto join_quads(Vector vector, const Join& join) {
  if constexpr (sizeof(Vector) == 16) {
    return vector;
  } else {
    constexpr hn::Half<hn::DFromV<Vector>> kHalf;
    return join_quads(join(hn::LowerHalf(kHalf, vector), hn::UpperHalf(kHalf, vector)), join);
  }
}

HWY_INLINE float choose_scale(const float* group, float largest_level = kLargestActivation) {
  Floats sizes = splat(0);
  Floats pairs = splat(0);
  Floats squares = splat(0);
#pragma GCC unroll 16
  for (int64_t i = 0; i < kGroupInputs; i += kLanes) {
    const Floats size = hn::Abs(load(group + i));
    sizes = hn::Max(sizes, size);
    pairs = hn::Max(pairs, hn::Add(size, hn::Reverse2(kF32, size)));
    squares = hn::MulAdd(size, size, squares);
  }
  const Floats for_sizes = hn::Max(hn::Mul(sizes, splat(1 / largest_level)), hn::Mul(pairs, splat(1 / kLargestPair)));
  const auto by_place = sum_of_quads(squares);
  const auto lengths = hn::Sqrt(hn::Add(by_place, hn::Reverse2(kQuad, by_place)));
  const auto scales = hn::Max(join_quads(for_sizes, [](auto a, auto b) HWY_ATTR { return hn::Max(a, b); }),
                              hn::Mul(lengths, hn::Set(kQuad, 1 / kActivationLength)));
  return std::max(hn::ReduceMax(kQuad, scales), kLeastScale);
}

// Writes group * factor as bytes, and returns lanes that add up to their sum.
HWY_INLINE Ints round_group(const float* group, float factor, int8_t* to) {
  Ints sums = hn::Zero(kI32);
#pragma GCC unroll 4
  for (int64_t i = 0; i < kGroupInputs; i += 4 * kLanes) {
    Ints levels[4];
#pragma GCC unroll 4
    for (int64_t part = 0; part < 4; ++part) {
      const Floats shifted = hn::MulAdd(load(group + i + (part * kLanes)), splat(factor), splat(kRounder));
      levels[part] = hn::Sub(hn::BitCast(kI32, shifted), hn::BitCast(kI32, splat(kRounder)));
      sums = hn::Add(sums, levels[part]);
    }
    hn::StoreU(hn::OrderedDemote2To(kI8, hn::OrderedDemote2To(kI16, levels[0], levels[1]),
                                    hn::OrderedDemote2To(kI16, levels[2], levels[3])),
               kI8, to + i);
  }
  return sums;
}

// Takes the scale that `to` has for the row. `weight_zero` is the zero level of the weights that it will meet.
HWY_INLINE void quantize_group(const float* group, WeightBits bits, int32_t weight_zero, TileGroup& to, int64_t row) {
  // Signed weights have lost their usual zero level already.
  if constexpr (kSignedWeights) weight_zero -= zero_level(bits);
  const Ints sums = round_group(group, 1 / to.scales[row], to.levels[row]);
  constexpr hn::Full128<int32_t> kPlaces;
  const auto by_place = join_quads(sums, [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
  const auto halves = hn::Mul(hn::Add(by_place, hn::Reverse2(kPlaces, by_place)), hn::Set(kPlaces, -weight_zero));
  const auto first = static_cast<uint32_t>(hn::GetLane(halves));
  const auto second = static_cast<uint32_t>(hn::ExtractLane(halves, 2));
  to.starts[row] = static_cast<int32_t>(kHasDotProduct ? first + second : (first & 0xFFFFU) | (second << 16U));
}

// Row `row` of x becomes row `tile_row` of the groups of a tile.
inline void quantize_row(const Linear& linear, int64_t row, TileGroup* tile, int64_t tile_row) {
  thread_local hwy::AlignedVector<float> memory;
  const int64_t groups = parts(linear.weights.inputs, kGroupInputs);
  const float* values = prepare_row(linear, row, groups * kGroupInputs, at_least(memory, groups * kGroupInputs));
  for (int64_t group = 0; group < groups; ++group) {
    tile[group].scales[tile_row] = choose_scale(values + (group * kGroupInputs));
  }
  const int32_t weight_zero = zero_level(linear.weights.bits);
  for (int64_t group = 0; group < groups; ++group) {
    quantize_group(values + (group * kGroupInputs), linear.weights.bits, weight_zero, tile[group], tile_row);
  }
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
