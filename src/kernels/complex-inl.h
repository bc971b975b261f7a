// A vector of complex numbers, for the Fourier transforms.
#if defined(VOXPORT_KERNELS_COMPLEX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_COMPLEX_INL_H
#undef VOXPORT_KERNELS_COMPLEX_INL_H
#else
#define VOXPORT_KERNELS_COMPLEX_INL_H
#endif

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

struct Complex {
  // GCC compiles an implicit constructor for the baseline target, where on Arm it cannot inline the vectors' own.
  HWY_INLINE Complex() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE Complex(Floats x, Floats y) : real(x), imaginary(y) {}

  Floats real;
  Floats imaginary;
};

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
