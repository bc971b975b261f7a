// The transform of filter_spectra.h, for a vector of channels at a time.
#if defined(VOXPORT_KERNELS_BLOCK_TRANSFORM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_BLOCK_TRANSFORM_INL_H
#undef VOXPORT_KERNELS_BLOCK_TRANSFORM_INL_H
#else
#define VOXPORT_KERNELS_BLOCK_TRANSFORM_INL_H
#endif

#include "kernels/complex-inl.h"
#include "kernels/convolution/filter_spectra.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

// Takes the remainder of a polynomial by kNode's, kSize coefficients, and calls use(bin, value) for the node's bins.
template <int64_t kNode = 1, int64_t kSize = kBins, class Use>
HWY_INLINE void evaluate(Complex* values, const std::complex<float>* roots, const Use& use) {
  if constexpr (kSize == 1) {
    use(kNode - kBins, values[0]);
  } else {
    const Floats cosine = splat(roots[2 * kNode].real());
    const Floats sine = splat(roots[2 * kNode].imag());
#pragma GCC unroll 8
    for (int64_t i = 0; i < kSize / 2; ++i) {
      const Complex low = values[i];
      const Complex high = values[i + (kSize / 2)];
      const Complex sum = {hn::NegMulAdd(high.imaginary, sine, hn::MulAdd(high.real, cosine, low.real)),
                           hn::MulAdd(high.imaginary, cosine, hn::MulAdd(high.real, sine, low.imaginary))};
      values[i] = sum;
      values[i + (kSize / 2)] = {hn::MulSub(low.real, splat(2), sum.real),
                                 hn::MulSub(low.imaginary, splat(2), sum.imaginary)};
    }
    evaluate<2 * kNode, kSize / 2>(values, roots, use);
    evaluate<(2 * kNode) + 1, kSize / 2>(values + (kSize / 2), roots, use);
  }
}

// The way back, from value_at(bin), with a gain of kSize.
template <int64_t kNode = 1, int64_t kSize = kBins, class ValueAt>
HWY_INLINE void interpolate(Complex* values, const std::complex<float>* roots, const ValueAt& value_at) {
  if constexpr (kSize == 1) {
    values[0] = value_at(kNode - kBins);
  } else {
    interpolate<2 * kNode, kSize / 2>(values, roots, value_at);
    interpolate<(2 * kNode) + 1, kSize / 2>(values + (kSize / 2), roots, value_at);
    const Floats cosine = splat(roots[2 * kNode].real());
    const Floats sine = splat(roots[2 * kNode].imag());
#pragma GCC unroll 8
    for (int64_t i = 0; i < kSize / 2; ++i) {
      const Complex first = values[i];
      const Complex second = values[i + (kSize / 2)];
      const Complex difference = {hn::Sub(first.real, second.real), hn::Sub(first.imaginary, second.imaginary)};
      values[i] = {hn::Add(first.real, second.real), hn::Add(first.imaginary, second.imaginary)};
      values[i + (kSize / 2)] = {hn::MulAdd(difference.imaginary, sine, hn::Mul(difference.real, cosine)),
                                 hn::NegMulAdd(difference.real, sine, hn::Mul(difference.imaginary, cosine))};
    }
  }
}

// In place, from a block's frames to its planes, both `pitch` apart. Adds the planes' squares to `squares`.
HWY_INLINE void frames_to_planes(float* rows, int64_t pitch, const std::complex<float>* roots, Floats* squares) {
  Complex values[kBins];
#pragma GCC unroll 16
  for (int64_t i = 0; i < kBins; ++i) values[i] = {load(rows + (i * pitch)), load(rows + ((kBins + i) * pitch))};
  const auto put = [&](int64_t plane, Floats value) HWY_ATTR {
    store(value, rows + (plane * pitch));
    squares[plane] = hn::MulAdd(value, value, squares[plane]);
  };
  evaluate(values, roots, [&](int64_t bin, const Complex& value) HWY_ATTR {
    put(3 * bin, hn::Add(value.real, value.imaginary));
    put((3 * bin) + 1, value.real);
    put((3 * bin) + 2, value.imaginary);
  });
}

// In place, from the planes' products to frames.
HWY_INLINE void products_to_frames(float* rows, int64_t pitch, const std::complex<float>* roots) {
  Complex values[kBins];
  interpolate(values, roots, [&](int64_t bin) HWY_ATTR {
    const float* products = rows + (3 * bin * pitch);
    return Complex{hn::Sub(load(products), load(products + (2 * pitch))),
                   hn::Add(load(products), load(products + pitch))};
  });
#pragma GCC unroll 16
  for (int64_t i = 0; i < kBins; ++i) {
    store(values[i].real, rows + (i * pitch));
    store(values[i].imaginary, rows + ((kBins + i) * pitch));
  }
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
