// Vector helpers for the kernels. Highway compiles this once for each target, hence the guard that toggles.
#if defined(VOXPORT_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_SIMD_INL_H
#undef VOXPORT_KERNELS_SIMD_INL_H
#else
#define VOXPORT_KERNELS_SIMD_INL_H
#endif

#include "kernels/targets.h"

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <numbers>

#include "kernels/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kF32;
constexpr hn::ScalableTag<int32_t> kI32;
constexpr hn::ScalableTag<int16_t> kI16;
constexpr hn::Rebind<uint16_t, hn::ScalableTag<float>> kHalfBits;
constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kHalves;
constexpr hn::Full128<float> kQuad;
constexpr int64_t kLanes = hn::MaxLanes(kF32);
using Floats = hn::Vec<decltype(kF32)>;
using Ints = hn::Vec<decltype(kI32)>;
using Shorts = hn::Vec<decltype(kI16)>;

HWY_INLINE Floats splat(float value) { return hn::Set(kF32, value); }

// These four touch no more than `count` elements. A uint16_t is the bits of a half-precision float.
HWY_INLINE Floats load(const float* from, int64_t count = kLanes) {
  return count >= kLanes ? hn::LoadU(kF32, from) : hn::LoadN(kF32, from, count);
}

HWY_INLINE Floats load(const uint16_t* from, int64_t count = kLanes) {
  const auto bits = count >= kLanes ? hn::LoadU(kHalfBits, from) : hn::LoadN(kHalfBits, from, count);
  return hn::PromoteTo(kF32, hn::BitCast(kHalves, bits));
}

HWY_INLINE void store(Floats values, float* to, int64_t count = kLanes) {
  count >= kLanes ? hn::StoreU(values, kF32, to) : hn::StoreN(values, kF32, to, count);
}

HWY_INLINE void store(Floats values, uint16_t* to, int64_t count = kLanes) {
  constexpr float kLargestHalf = 65504;
  const Floats finite = hn::Clamp(values, splat(-kLargestHalf), splat(kLargestHalf));
  const auto bits = hn::BitCast(kHalfBits, hn::DemoteTo(kHalves, finite));
  count >= kLanes ? hn::StoreU(bits, kHalfBits, to) : hn::StoreN(bits, kHalfBits, to, count);
}

// Calls visit(first element, count) for each vector of `size` elements. The count of a whole one is a constant.
template <class Visit>
HWY_INLINE void for_each_vector(int64_t size, const Visit& visit) {
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= size; i += kLanes) visit(i, std::integral_constant<int64_t, kLanes>());
  if (i < size) visit(i, size - i);
}

// Adds up a vector's groups of four lanes.
template <class Vector>
HWY_INLINE hn::Vec<decltype(kQuad)> sum_of_quads(Vector vector) {
  if constexpr (sizeof(Vector) == 16) {
    return vector;
  } else {
    constexpr hn::Half<hn::DFromV<Vector>> kHalf;
    return sum_of_quads(hn::Add(hn::LowerHalf(kHalf, vector), hn::UpperHalf(kHalf, vector)));
  }
}

// Keeps GCC from regrouping an unrolled chain of sums, which would need more registers than there are.
template <class Vector>
HWY_INLINE void keep_in_register([[maybe_unused]] Vector& vector) {
#if HWY_ARCH_X86 && HWY_COMPILER_GCC_ACTUAL && HWY_TARGET <= HWY_SSE2
  asm volatile("" : "+v"(vector.raw));
#endif
}

// Adding this to a small float leaves the nearest integer in the low bits.
constexpr float kRounder = 0x1.8p23F;

// 2^x for x <= 0, within 3e-6 of it. It is zero below 2^-60, so that no product with it is a slow subnormal.
HWY_INLINE Floats exp2_of_negative(Floats x) {
  const Floats rounded = hn::Add(x, splat(kRounder));
  const Floats rest = hn::Sub(x, hn::Sub(rounded, splat(kRounder)));
  Floats power = hn::MulAdd(rest, splat(0.0095828866F), splat(0.055906511F));
  power = hn::MulAdd(power, rest, splat(0.24024099F));
  power = hn::MulAdd(power, rest, splat(0.69312418F));
  power = hn::MulAdd(power, rest, splat(1));
  const Ints bits = hn::Add(hn::BitCast(kI32, power), hn::ShiftLeft<23>(hn::BitCast(kI32, rounded)));
  return hn::IfThenElseZero(hn::Gt(x, splat(-60)), hn::BitCast(kF32, bits));
}

// Within 2e-6 of the form with erf. The polynomial is a minimax fit to log2 of the normal distribution's tail.
HWY_INLINE Floats gelu(Floats x) {
  const Floats size = hn::Abs(x);
  Floats log_tail = hn::MulAdd(size, splat(-0.00047884043F), splat(0.0071268836F));
  log_tail = hn::MulAdd(log_tail, size, splat(-0.051944561F));
  log_tail = hn::MulAdd(log_tail, size, splat(-0.45984865F));
  log_tail = hn::MulAdd(log_tail, size, splat(-1.1508638F));
  log_tail = hn::MulAdd(log_tail, size, splat(-1.0000245F));
  return hn::NegMulAdd(size, exp2_of_negative(log_tail), hn::Max(x, splat(0)));
}

HWY_INLINE Floats silu(Floats x) {
  const Floats power = exp2_of_negative(hn::Mul(hn::Abs(x), splat(-std::numbers::log2e_v<float>)));
  return hn::Div(hn::IfNegativeThenElse(x, hn::Mul(x, power), x), hn::Add(power, splat(1)));
}

// Working memory that only grows, so that a thread allocates once.
template <class T>
T* at_least(hwy::AlignedVector<T>& memory, int64_t count) {
  if (std::ssize(memory) < count) memory.resize(count);
  return memory.data();
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
