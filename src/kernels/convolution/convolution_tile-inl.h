// The core of the convolution kernels: a few frames of 16-bit integers times one tap's weights, in registers.
#if defined(VOXPORT_KERNELS_CONVOLUTION_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_CONVOLUTION_TILE_INL_H
#undef VOXPORT_KERNELS_CONVOLUTION_TILE_INL_H
#else
#define VOXPORT_KERNELS_CONVOLUTION_TILE_INL_H
#endif

#include <algorithm>

#include "kernels/convolution/packed_filters.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

constexpr int64_t kPanel = PackedFilters::kPanelOutputs;
// The sums of this many frames by this many outputs stay in registers. Arm needs two for each, and has twice as many.
constexpr int64_t kTileFrames = kLanes >= 8 ? 6 : 2;
constexpr int64_t kTileOutputs = std::max(kPanel, 2 * kLanes);
constexpr int64_t kTilePanels = kTileOutputs / kPanel;
constexpr int64_t kTileVectors = kTileOutputs / kLanes;

HWY_INLINE Shorts broadcast_pair(const int16_t* levels) {
  int32_t pair = 0;
  hwy::CopyBytes<4>(levels, &pair);
  return hn::BitCast(kI16, hn::Set(kI32, pair));
}

// Calls use(frame, vector, sums) for each vector of a tile's outputs. Frames have `padded` levels and lie
// `frame_stride` apart. Where a tile is two panels wide, the second lies `panel_stride` weights after the first.
template <int64_t kFrames, class Use>
HWY_INLINE void multiply_frames(const int16_t* levels, int64_t frame_stride, int64_t padded, const int16_t* weights,
                                int64_t panel_stride, const Use& use) {
  Ints sums[kFrames * kTileVectors][2];
#pragma GCC unroll 16
  for (int64_t i = 0; i < kFrames * kTileVectors; ++i) sums[i][0] = sums[i][1] = hn::Zero(kI32);
  const int16_t* end = levels + padded;
  do {
#pragma GCC unroll 8
    for (int64_t channel = 0; channel < PackedFilters::kChannelMultiple; channel += 2, weights += 2 * kPanel) {
      Shorts pairs[kTileVectors];
#pragma GCC unroll 4
      for (int64_t v = 0; v < kTileVectors; ++v)
        pairs[v] = hn::LoadU(kI16, weights + (v * kLanes / kPanel * panel_stride) + (v * kLanes % kPanel * 2));
#pragma GCC unroll 8
      for (int64_t f = 0; f < kFrames; ++f) {
        const Shorts inputs = broadcast_pair(levels + (f * frame_stride) + channel);
#pragma GCC unroll 4
        for (int64_t v = 0; v < kTileVectors; ++v) {
          auto& [sum, other] = sums[(f * kTileVectors) + v];
          // Without this, GCC carries each sum round the loop twice, as two types.
          if (channel == 0) keep_in_register(sum);
          sum = hn::ReorderWidenMulAccumulate(kI32, inputs, pairs[v], sum, other);
          keep_in_register(sum);
        }
      }
    }
    levels += PackedFilters::kChannelMultiple;
  } while (levels != end);
#pragma GCC unroll 16
  for (int64_t i = 0; i < kFrames * kTileVectors; ++i)
    use(i / kTileVectors, i % kTileVectors, hn::ConvertTo(kF32, hn::RearrangeToOddPlusEven(sums[i][0], sums[i][1])));
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
