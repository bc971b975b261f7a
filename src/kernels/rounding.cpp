#include "kernels/rounding.h"

#include <bit>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rounding.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// Magnitudes are ordered as their bits are, with NaN above all.
HWY_INLINE Ints larger_magnitudes(Ints bits, Floats values) {
  return hn::Max(bits, hn::BitCast(kI32, hn::Abs(values)));
}
HWY_INLINE float largest_of(Ints bits) { return std::bit_cast<float>(hn::ReduceMax(kI32, bits)); }

void run_widen(const uint16_t* from, float* to, int64_t size) {
  for_each_vector(size, [&](int64_t i, auto count) HWY_ATTR { store(load(from + i, count), to + i, count); });
}

float run_largest_magnitude(const float* values, int64_t size) {
  Ints largest = hn::Zero(kI32);
  for_each_vector(
      size, [&](int64_t i, auto count) HWY_ATTR { largest = larger_magnitudes(largest, load(values + i, count)); });
  return largest_of(largest);
}

void run_round(const float* values, int64_t size, float factor, int8_t* steps) {
  constexpr hn::Rebind<int8_t, hn::ScalableTag<float>> kBytes;
  for_each_vector(size, [&](int64_t i, auto count) HWY_ATTR {
    const auto rounded = hn::DemoteTo(kBytes, hn::NearestInt(hn::Mul(load(values + i, count), splat(factor))));
    count >= kLanes ? hn::StoreU(rounded, kBytes, steps + i) : hn::StoreN(rounded, kBytes, steps + i, count);
  });
}

RowError run_row_error(const float* found, const float* wanted, int64_t size) {
  Ints largest_value = hn::Zero(kI32);
  Ints largest_error = hn::Zero(kI32);
  Floats signal = splat(0);
  Floats noise = splat(0);
  for_each_vector(size, [&](int64_t i, auto count) HWY_ATTR {
    const Floats value = load(wanted + i, count);
    const Floats error = hn::Sub(load(found + i, count), value);
    largest_value = larger_magnitudes(largest_value, value);
    largest_error = larger_magnitudes(largest_error, error);
    signal = hn::MulAdd(value, value, signal);
    noise = hn::MulAdd(error, error, noise);
  });
  return {largest_of(largest_value), largest_of(largest_error), hn::ReduceSum(kF32, signal),
          hn::ReduceSum(kF32, noise)};
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_widen);
HWY_EXPORT(run_largest_magnitude);
HWY_EXPORT(run_round);
HWY_EXPORT(run_row_error);

Tensor widened(const Tensor& tensor) {
  if (tensor.dtype() != DType::f16) return tensor.to(DType::f32);
  Tensor floats = Tensor::uninitialized(DType::f32, tensor.sizes());
  dispatched(HWY_DISPATCH_TABLE(run_widen))(reinterpret_cast<const uint16_t*>(tensor.data()),
                                            floats.values<float>().data(), tensor.count());
  return floats;
}

float largest_magnitude(std::span<const float> values) {
  return dispatched(HWY_DISPATCH_TABLE(run_largest_magnitude))(values.data(), std::ssize(values));
}

void round_to_int8(std::span<const float> values, float factor, int8_t* steps) {
  dispatched(HWY_DISPATCH_TABLE(run_round))(values.data(), std::ssize(values), factor, steps);
}

RowError row_error(std::span<const float> found, std::span<const float> wanted) {
  return dispatched(HWY_DISPATCH_TABLE(run_row_error))(found.data(), wanted.data(), std::ssize(wanted));
}

}  // namespace voxport::kernels
#endif
