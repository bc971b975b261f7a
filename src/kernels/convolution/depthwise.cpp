#include "kernels/convolution/depthwise.h"

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

struct Tap {
  const float* x;
  const float* weights;
  float mask;
};

template <int64_t kVectors, bool kShared>
HWY_INLINE void filter(const Depthwise& d, std::span<const Tap> taps, float mask, int64_t first, int64_t lanes,
                       float* y) {
  Floats sums[kVectors];
#pragma GCC unroll 8
  for (int64_t v = 0; v < kVectors; ++v)
    sums[v] = d.bias != nullptr ? load(d.bias + first + (v * kLanes), lanes) : splat(0);
  for (const Tap& tap : taps) {
#pragma GCC unroll 8
    for (int64_t v = 0; v < kVectors; ++v) {
      const int64_t i = first + (v * kLanes);
      const Floats x = kShared ? splat(*tap.x) : load(tap.x + i, lanes);
      sums[v] = hn::MulAdd(hn::Mul(x, splat(tap.mask)), load(tap.weights + i, lanes), sums[v]);
    }
  }
  const bool relu = d.relu;
#pragma GCC unroll 8
  for (int64_t v = 0; v < kVectors; ++v) {
    if (relu) sums[v] = hn::Max(sums[v], splat(0));
    store(hn::Mul(sums[v], splat(mask)), y + first + (v * kLanes), lanes);
  }
}

template <bool kShared>
void filter_channels(const Depthwise& d, std::span<const Tap> taps, float mask, float* y) {
  constexpr int64_t kVectors = 8;
  int64_t i = 0;
  for (; i + (kVectors * kLanes) <= d.channels; i += kVectors * kLanes)
    filter<kVectors, kShared>(d, taps, mask, i, kLanes, y);
  for (; i < d.channels; i += kLanes) filter<1, kShared>(d, taps, mask, i, d.channels - i, y);
}

void filter_rows(const Depthwise& d, int64_t first_row, int64_t end_row) {
  const Window& across = d.across;
  std::vector<Tap> frames;
  std::vector<Tap> taps;
  for (int64_t row = first_row; row < end_row; ++row) {
    frames.clear();
    const int64_t line = row / d.window.output_frames;
    int64_t frame = (row % d.window.output_frames * d.window.stride) - d.window.padding;
    for (int64_t tap = 0; tap < d.window.taps; ++tap, frame += d.window.dilation) {
      if (frame < 0 || frame >= d.window.input_frames) continue;
      const int64_t source = (line * d.window.input_frames) + frame;
      frames.push_back({d.x + (source * across.input_frames * d.x_stride), d.weights + (tap * across.taps * d.channels),
                        d.x_mask != nullptr ? d.x_mask[source] : 1});
    }
    for (int64_t band = 0; band < across.output_frames; ++band) {
      taps.clear();
      for (int64_t tap = 0; tap < across.taps; ++tap) {
        const int64_t source = (band * across.stride) + (tap * across.dilation) - across.padding;
        if (source < 0 || source >= across.input_frames) continue;
        for (const Tap& first : frames)
          taps.push_back({first.x + (source * d.x_stride), first.weights + (tap * d.channels), first.mask});
      }
      (d.x_stride == 1 ? filter_channels<true>
                       : filter_channels<false>)(d, taps, d.y_mask != nullptr ? d.y_mask[row] : 1,
                                                 d.y + (((row * across.output_frames) + band) * d.channels));
    }
  }
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(filter_rows);

Depthwise Depthwise::part(int64_t row, int64_t first, int64_t count) const {
  const auto advanced = [](auto* pointer, int64_t offset) { return pointer != nullptr ? pointer + offset : nullptr; };
  Depthwise piece = *this;
  piece.batch = 1;
  piece.window.padding -= first * window.stride;
  piece.window.output_frames = count;
  piece.x = advanced(x, row * window.input_frames * across.input_frames * x_stride);
  piece.x_mask = advanced(x_mask, row * window.input_frames);
  const int64_t frame = (row * window.output_frames) + first;
  piece.y_mask = advanced(y_mask, frame);
  piece.y = advanced(y, frame * across.output_frames * channels);
  return piece;
}

void run(const Depthwise& depthwise, const ParallelFor& parallel_for) {
  const int64_t per_task = depthwise.across.output_frames > 1 ? 8 : 32;
  const int64_t rows = depthwise.batch * depthwise.window.output_frames;
  parallel_for(parts(rows, per_task), [&](int64_t task) {
    dispatched(HWY_DISPATCH_TABLE(filter_rows))(depthwise, task * per_task, std::min(rows, (task + 1) * per_task));
  });
}

}  // namespace voxport::kernels
#endif
