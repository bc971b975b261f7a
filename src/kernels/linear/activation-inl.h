// The back of the linear kernels: the activation, and the type of the result.
#if defined(VOXPORT_KERNELS_ACTIVATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_ACTIVATION_INL_H
#undef VOXPORT_KERNELS_ACTIVATION_INL_H
#else
#define VOXPORT_KERNELS_ACTIVATION_INL_H
#endif

#include <array>

#include "kernels/linear/linear.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

template <Activation kActivation>
HWY_INLINE Floats activate(Floats x) {
  if constexpr (kActivation == Activation::relu) return hn::Max(x, splat(0));
  if constexpr (kActivation == Activation::gelu) return gelu(x);
  if constexpr (kActivation == Activation::silu) return silu(x);
  if constexpr (kActivation == Activation::sigmoid) {
    const Floats power = exp2_of_negative(hn::Mul(hn::Abs(x), splat(-std::numbers::log2e_v<float>)));
    return hn::Div(hn::IfNegativeThenElse(x, power, splat(1)), hn::Add(power, splat(1)));
  }
  return x;
}

// `function.operator()<kActivation, Result>()` gives a function that is compiled for those two. Returns the layer's.
template <class Function>
HWY_INLINE auto choose_finish(const Linear& linear, Function /*function*/) {
  constexpr auto kTable = []<class Result>(Result) {
    using enum Activation;
    return std::array{Function().template operator()<none, Result>(), Function().template operator()<relu, Result>(),
                      Function().template operator()<gelu, Result>(), Function().template operator()<silu, Result>(),
                      Function().template operator()<sigmoid, Result>()};
  };
  static constexpr std::array kTables = {kTable(float{}), kTable(uint16_t{})};
  return kTables[linear.half_output ? 1 : 0][static_cast<int>(linear.activation)];
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
