// The weights of a convolution in the frequency domain, and the transform that they belong to.
//
// A block of 32 frames is read as a polynomial, and evaluated at the 16 roots of z^16 = i. With their conjugates those
// are the roots of z^32 = -1, so a product of such spectra is a convolution that wraps round the block, and unlike the
// DFT's none of the bins is a special, real one. A complex product takes three real ones (Gauss):
// (a + ib)(c + id) = ((a + b)c - b(c + d)) + i((a + b)c + a(d - c)).
#pragma once

#include <array>
#include <complex>

#include "kernels/convolution/packed_filters.h"

namespace voxport::kernels {

constexpr int64_t kBlockFrames = 32;
constexpr int64_t kBins = kBlockFrames / 2;
// For each bin: a + b, a and b of the frames; c, d - c and c + d of the weights.
constexpr int64_t kPlanes = 3 * kBins;

// The transform splits z^2n - r into z^n - sqrt(r) and z^n + sqrt(r). This is r for each node of that tree: node 1 is
// z^16 - i, node k has the children 2k and 2k + 1, and the last 16 nodes are the bins.
const std::array<std::complex<float>, 2 * kBins>& transform_roots();

// A pointwise layer for each plane.
constexpr PackedFilters spectra_shape(int64_t outputs, int64_t channels) {
  return {.groups = kPlanes, .outputs = outputs, .channels = channels};
}

// weights: [outputs, channels, taps], with the sizes of `spectra`. Throws if one is not finite.
void pack_spectra(std::span<const float> weights, int64_t taps, const PackedFilters& spectra, std::span<char> packed);

}  // namespace voxport::kernels
