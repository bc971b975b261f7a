// A head of a query or a key, as the products of packed attention take it.
#if defined(VOXPORT_KERNELS_QUERY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_QUERY_INL_H
#undef VOXPORT_KERNELS_QUERY_INL_H
#else
#define VOXPORT_KERNELS_QUERY_INL_H
#endif

#include <limits>

#include "kernels/linear/hadamard-inl.h"
#include "kernels/linear/quantize_rows-inl.h"
#include "kernels/packed_attention/packed_attention.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

using Head = float[kPackedHeadSize];
constexpr float kNoScore = std::numeric_limits<float>::lowest();

HWY_INLINE void read_head(const uint16_t* from, int64_t size, Head& to) {
#pragma GCC unroll 16
  for (int64_t i = 0; i < kPackedHeadSize; i += kLanes) store(i < size ? load(from + i, size - i) : splat(0), to + i);
}

// Its product with a rotated key is the score as a power of two.
HWY_INLINE void read_query(const PackedAttention& a, const uint16_t* from, Head& to) {
  read_head(from, a.head_size, to);
  rotate_groups(to, 1, to);
  const Floats factor = splat(a.scale * std::numbers::log2e_v<float> / kPackedHeadSize);
#pragma GCC unroll 16
  for (int64_t i = 0; i < kPackedHeadSize; i += kLanes) store(hn::Mul(load(to + i), factor), to + i);
}

// In the first row of the result.
HWY_INLINE void quantize_query(const Head& query, TileGroup& to) {
  to.scales[0] = choose_scale(query);
  quantize_group(query, WeightBits::eight, kLargestWeight, to, 0);
}

HWY_INLINE Bytes as_weights(Bytes keys) { return kSignedWeights ? hn::Sub(keys, hn::Set(kU8, kLargestWeight)) : keys; }

// Four levels from 0 to 255 as the bytes of each lane. `level(i)` has one in its lowest byte, and two of zeros above.
template <class Level>
HWY_INLINE Ints as_step(const Level& level) {
  const Ints levels[] = {level(0), level(1), level(2), level(3)};
  const Ints lower = hn::OrAnd(hn::ShiftLeft<8>(levels[1]), levels[0], hn::Set(kI32, 0xFF));
  return hn::Or3(lower, hn::ShiftLeft<16>(levels[2]), hn::ShiftLeft<24>(levels[3]));
}

// Adding this to a number from 0 to 255 leaves it so.
constexpr float kByteRounder = 0x1p23F;

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
