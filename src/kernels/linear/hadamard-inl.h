// The Walsh-Hadamard transform of a group of inputs, with the same bits on every target.
#if defined(VOXPORT_KERNELS_HADAMARD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_HADAMARD_INL_H
#undef VOXPORT_KERNELS_HADAMARD_INL_H
#else
#define VOXPORT_KERNELS_HADAMARD_INL_H
#endif

#include "kernels/linear/packed_weights.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

// The sum and the difference of each two lanes that are kDistance apart, then the same for the longer distances.
template <int kDistance = 1, class Vector>
HWY_INLINE Vector butterflies(Vector x) {
  if constexpr (kDistance == kLanes) {
    return x;
  } else {
    const Ints upper = hn::And(hn::Iota(kI32, 0), hn::Set(kI32, kDistance));
    const Floats signs = hn::NegMulAdd(hn::ConvertTo(kF32, upper), splat(2.0F / kDistance), splat(1));
    const Vector partners =
        hn::TableLookupLanes(x, hn::IndicesFromVec(kF32, hn::Xor(hn::Iota(kI32, 0), hn::Set(kI32, kDistance))));
    return butterflies<2 * kDistance>(hn::MulAdd(x, signs, partners));
  }
}

// Rotates whole groups, which makes them 8 times as long. `to` may be `from`. Returns the largest magnitude.
HWY_INLINE float rotate_groups(const float* from, int64_t groups, float* to) {
  constexpr int64_t kVectors = kGroupInputs / kLanes;
  Floats largest = splat(0);
  for (int64_t group = 0; group < groups; ++group, from += kGroupInputs, to += kGroupInputs) {
    Floats x[kVectors];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kVectors; ++i) x[i] = butterflies(load(from + (i * kLanes)));
#pragma GCC unroll 4
    for (int64_t distance = 1; distance < kVectors; distance *= 2) {
#pragma GCC unroll 16
      for (int64_t i = 0; i < kVectors; ++i) {
        if ((i & distance) != 0) continue;
        const Floats sum = hn::Add(x[i], x[i | distance]);
        x[i | distance] = hn::Sub(x[i], x[i | distance]);
        x[i] = sum;
      }
    }
    Floats in_group = splat(0);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kVectors; ++i) {
      in_group = hn::Max(in_group, hn::Abs(x[i]));
      store(x[i], to + (i * kLanes));
    }
    largest = hn::Max(largest, in_group);
  }
  return hn::ReduceMax(kF32, largest);
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
