// A convolution of many taps through the frequency domain, channels last, with its neighbours:
// y = (filter(input_activation(x)) + bias + residuals) * scale.
// A block of 32 frames gives 33 - taps results for 48 products of 16-bit integers, where each would take `taps`. The
// rounding of a result depends on its whole block, so this is not for streams; the batch and the threads do not matter.
#pragma once

#include "kernels/convolution/convolution.h"
#include "kernels/convolution/filter_spectra.h"

namespace voxport::kernels {

// What is null is left out.
struct SpectralConvolution {
  int64_t batch = 0;
  Window window;             // With a stride of 1, and at most kBlockFrames taps.
  const float* x = nullptr;  // [batch, input frames, channels]
  InputActivation first;
  PackedFilters spectra;
  const float* bias = nullptr;              // [outputs]
  std::array<const float*, 2> residuals{};  // Like y.
  float scale = 1;
  float* y = nullptr;  // [batch, output frames, outputs]
};

void run(const SpectralConvolution& convolution, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
