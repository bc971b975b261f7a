// Normalises one run of numbers.
#if defined(VOXPORT_KERNELS_NORM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_NORM_INL_H
#undef VOXPORT_KERNELS_NORM_INL_H
#else
#define VOXPORT_KERNELS_NORM_INL_H
#endif

#include <cmath>

#include "kernels/norm.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

// The mean of term(x[i]), in four chains of additions so that none waits for the last.
template <class Term>
HWY_INLINE float mean_of(const float* x, int64_t size, const Term& term) {
  Floats sums[] = {splat(0), splat(0), splat(0), splat(0)};
  int64_t i = 0;
  for (; i + (4 * kLanes) <= size; i += 4 * kLanes) {
#pragma GCC unroll 4
    for (int64_t part = 0; part < 4; ++part) sums[part] = hn::Add(sums[part], term(load(x + i + (part * kLanes))));
  }
  Floats sum = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
  for (; i < size; i += kLanes) {
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(kF32, size - i), term(load(x + i, size - i))));
  }
  return hn::ReduceSum(kF32, sum) / static_cast<float>(size);
}

// y may be x.
inline void normalize(const Norm& norm, const float* x, int64_t size, float* y) {
  const Floats mean = splat(norm.centred ? mean_of(x, size, [](Floats value) HWY_ATTR { return value; }) : 0);
  const float variance = mean_of(x, size, [&](Floats value) HWY_ATTR {
    const Floats centred = hn::Sub(value, mean);
    return hn::Mul(centred, centred);
  });
  const Floats factor = splat(1 / std::sqrt(variance + norm.epsilon));
  const float* gain = norm.gain;
  const float* bias = norm.bias;
  for_each_vector(size, [=](int64_t i, auto count) HWY_ATTR {
    const Floats unit = hn::Mul(hn::Sub(load(x + i, count), mean), factor);
    store(hn::MulAdd(unit, load(gain + i, count), bias != nullptr ? load(bias + i, count) : splat(0)), y + i, count);
  });
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
