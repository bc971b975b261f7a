// The dot product of four bytes with four others, in each lane of 32 bits.
#if defined(VOXPORT_KERNELS_DOT_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_DOT_PRODUCT_INL_H
#undef VOXPORT_KERNELS_DOT_PRODUCT_INL_H
#else
#define VOXPORT_KERNELS_DOT_PRODUCT_INL_H
#endif

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

constexpr hn::ScalableTag<uint8_t> kU8;
constexpr hn::ScalableTag<int8_t> kI8;
using Bytes = hn::Vec<decltype(kU8)>;
using SignedBytes = hn::Vec<decltype(kI8)>;

// Without one, products are summed in 16 bits and widened once a group, which saves nearly half of the multiplications.
constexpr bool kHasDotProduct = HWY_ARCH_ARM || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL);
// x86 and Arm's i8mm take one side unsigned, as weights are stored. Other Arm CPUs want both signed.
constexpr bool kSignedWeights = HWY_ARCH_ARM && HWY_TARGET != HWY_NEON_BF16;

// `weights` are signed if kSignedWeights. No input is -128.
HWY_INLINE Ints add_dot_product(Bytes weights, SignedBytes inputs, Ints sum) {
// Assembly, since outside Apple's systems Highway enables usdot for no NEON target, and sdot only together with bf16.
#if HWY_ARCH_ARM_A64 && !HWY_OS_APPLE && HWY_TARGET == HWY_NEON_BF16
  asm(".arch_extension i8mm\nusdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(weights.raw), "w"(inputs.raw));
  return sum;
#elif HWY_ARCH_ARM_A64 && !HWY_OS_APPLE && HWY_TARGET == HWY_NEON
  asm(".arch_extension dotprod\nsdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(weights.raw), "w"(inputs.raw));
  return sum;
#elif HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON_WITHOUT_AES
  // Two products fit 16 bits. Highway cannot assume that, and widens both sides first.
  const int8x16_t left = hn::BitCast(kI8, weights).raw;
  const int16x8_t lower = vmull_s8(vget_low_s8(left), vget_low_s8(inputs.raw));
  return Ints(vpadalq_s16(sum.raw, vpaddq_s16(lower, vmull_high_s8(left, inputs.raw))));
#else
  constexpr hn::ScalableTag<std::conditional_t<kSignedWeights, int8_t, uint8_t>> kWeights;
  return hn::SumOfMulQuadAccumulate(kI32, hn::BitCast(kWeights, weights), inputs, sum);
#endif
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
