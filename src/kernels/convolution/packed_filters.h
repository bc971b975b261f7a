// The weights of a convolution as 16-bit integers, in the order that the product reads them on every CPU.
#pragma once

#include <span>

#include "kernels/common.h"

namespace voxport::kernels {

// A frame, and an output's weights for one tap, are each scaled to at most this Euclidean length. So every number fits
// 16 bits, and by the Cauchy-Schwarz inequality a tap's sum fits 32, with room for what rounding adds.
constexpr float kFilterLength = 32000;

// A view of bytes() bytes, aligned to 4 and faster if aligned to 64. Each group has its own panels, and a panel is the
// scales of 16 outputs and then their weights, i16 [taps, padded channels / 2, 16, 2].
struct PackedFilters {
  static constexpr int64_t kPanelOutputs = 16;
  static constexpr int64_t kChannelMultiple = 16;

  const char* data = nullptr;
  int64_t groups = 1;
  int64_t outputs = 0;   // Of one group.
  int64_t channels = 0;  // Likewise.
  int64_t taps = 1;

  int64_t padded_channels() const { return parts(channels, kChannelMultiple) * kChannelMultiple; }
  int64_t panels() const { return parts(outputs, kPanelOutputs); }
  int64_t panel_bytes() const { return kPanelOutputs * (4 + (2 * taps * padded_channels())); }
  int64_t panel_offset(int64_t group, int64_t index) const { return ((group * panels()) + index) * panel_bytes(); }
  int64_t bytes() const { return panel_offset(groups, 0); }
};

// weights: [groups * outputs, channels, taps], with the sizes of `shape`. Throws if one is not finite.
void pack_filters(std::span<const float> weights, const PackedFilters& shape, std::span<char> packed);

}  // namespace voxport::kernels
