#include "kernels/convolution/filter_spectra.h"

#include <numbers>
#include <numeric>
#include <vector>

#include "base/error.h"

namespace voxport::kernels {
namespace {

double angle_of(int64_t node) {
  if (node == 1) return std::numbers::pi / 2;
  return (angle_of(node / 2) / 2) + (node % 2 == 1 ? std::numbers::pi : 0);
}

// What each tap adds to a plane. The taps are reversed, as the layer is a correlation, and they make up for the gain of
// the way back.
std::vector<float> tap_factors(int64_t plane, int64_t taps) {
  std::vector<float> factors;
  for (int64_t power = taps - 1; power >= 0; --power) {
    const std::complex<double> z = std::polar(1.0 / kBins, angle_of(kBins + (plane / 3)) * static_cast<double>(power));
    factors.push_back(static_cast<float>(std::array{z.real(), z.imag() - z.real(), z.real() + z.imag()}[plane % 3]));
  }
  return factors;
}

}  // namespace

const std::array<std::complex<float>, 2 * kBins>& transform_roots() {
  static const auto roots = [] {
    std::array<std::complex<float>, 2 * kBins> all;
    for (int64_t node = 1; node < 2 * kBins; ++node) all[node] = std::polar(1.0, angle_of(node));
    return all;
  }();
  return roots;
}

void pack_spectra(std::span<const float> weights, int64_t taps, const PackedFilters& spectra, std::span<char> packed) {
  std::vector<float> values(spectra.outputs * spectra.channels);
  require(std::ssize(weights) == std::ssize(values) * taps && std::ssize(packed) == spectra.bytes(),
          "cannot pack {} weights into {} bytes as the spectra of {} x {} x {}", weights.size(), packed.size(),
          spectra.outputs, spectra.channels, taps);
  const PackedFilters layer{.outputs = spectra.outputs, .channels = spectra.channels};
  for (int64_t plane = 0; plane < kPlanes; ++plane) {
    const std::vector<float> factors = tap_factors(plane, taps);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = std::inner_product(factors.begin(), factors.end(), &weights[i * taps], 0.0F);
    pack_filters(values, layer, packed.subspan(plane * layer.bytes(), layer.bytes()));
  }
}

}  // namespace voxport::kernels
