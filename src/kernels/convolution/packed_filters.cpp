#include "kernels/convolution/packed_filters.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"

namespace voxport::kernels {
namespace {

constexpr int64_t kPanel = PackedFilters::kPanelOutputs;

// filter: [channels, taps]
float choose_scale(std::span<const float> filter, int64_t taps) {
  std::vector<double> squares(taps);
  for (size_t first = 0; first < filter.size(); first += taps) {
    for (int64_t tap = 0; tap < taps; ++tap) squares[tap] += double{filter[first + tap]} * filter[first + tap];
  }
  require(std::ranges::all_of(squares, [](double sum) { return std::isfinite(sum); }),
          "cannot quantize a weight that is NaN or infinite");
  constexpr double kSmallestScale = 1e-18;
  return static_cast<float>(std::max(std::sqrt(std::ranges::max(squares)) / kFilterLength, kSmallestScale));
}

void pack_filter(std::span<const float> filter, const PackedFilters& shape, char* panel, int64_t column) {
  auto* scales = reinterpret_cast<float*>(panel);
  scales[column] = choose_scale(filter, shape.taps);
  const float factor = 1 / scales[column];
  const int64_t tap_size = shape.padded_channels() * kPanel;
  const float* weight = filter.data();
  for (int64_t channel = 0; channel < shape.channels; ++channel) {
    int16_t* level =
        reinterpret_cast<int16_t*>(scales + kPanel) + (((channel / 2 * kPanel) + column) * 2) + (channel % 2);
    for (int64_t tap = 0; tap < shape.taps; ++tap, ++weight)
      level[tap * tap_size] = static_cast<int16_t>((*weight * factor) + std::copysign(0.5F, *weight));
  }
}

}  // namespace

void pack_filters(std::span<const float> weights, const PackedFilters& shape, std::span<char> packed) {
  const int64_t size = shape.channels * shape.taps;
  require(std::ssize(weights) == shape.groups * shape.outputs * size && std::ssize(packed) == shape.bytes(),
          "cannot pack {} weights into {} bytes as {} x {} x {} x {}", weights.size(), packed.size(), shape.groups,
          shape.outputs, shape.channels, shape.taps);
  std::ranges::fill(packed, 0);
  for (int64_t index = 0; index < shape.groups * shape.outputs; ++index) {
    const int64_t output = index % shape.outputs;
    pack_filter(weights.subspan(index * size, size), shape,
                &packed[shape.panel_offset(index / shape.outputs, output / kPanel)], output % kPanel);
  }
}

}  // namespace voxport::kernels
