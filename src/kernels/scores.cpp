#include "kernels/scores.h"

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scores.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats never() { return hn::Neg(hn::Inf(kF32)); }

HWY_INLINE Floats load_scores(const float* from, int64_t count) {
  return count >= kLanes ? hn::LoadU(kF32, from) : hn::LoadNOr(never(), kF32, from, count);
}

float run_largest(const float* scores, int64_t size) {
  Floats peaks = never();
  for_each_vector(size, [&](int64_t i, auto count) HWY_ATTR {
    const Floats values = load_scores(scores + i, count);
    peaks = hn::Max(peaks, hn::IfThenElse(hn::IsNaN(values), never(), values));
  });
  return hn::ReduceMax(kF32, peaks);
}

float run_sum(const float* scores, int64_t size, float peak) {
  Floats total = splat(0);
  for_each_vector(size, [&](int64_t i, auto count) HWY_ATTR {
    const Floats below = hn::Sub(load_scores(scores + i, count), splat(peak));
    total = hn::Add(total, exp2_of_negative(hn::Mul(below, splat(std::numbers::log2e_v<float>))));
  });
  return hn::ReduceSum(kF32, total);
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_largest);
HWY_EXPORT(run_sum);

float largest(std::span<const float> scores) {
  return dispatched(HWY_DISPATCH_TABLE(run_largest))(scores.data(), std::ssize(scores));
}

float sum_of_exponentials(std::span<const float> scores, float peak) {
  return dispatched(HWY_DISPATCH_TABLE(run_sum))(scores.data(), std::ssize(scores), peak);
}

}  // namespace voxport::kernels
#endif
