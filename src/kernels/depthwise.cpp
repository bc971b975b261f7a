#include "kernels/depthwise.h"

#include <algorithm>
#include <vector>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cpp"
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

template <int64_t kVectors>
HWY_INLINE void filter(const std::vector<Tap>& taps, const float* bias, float mask, int64_t first, int64_t lanes,
                       float* y) {
  Floats sums[kVectors];
#pragma GCC unroll 8
  for (int64_t v = 0; v < kVectors; ++v)
    sums[v] = bias != nullptr ? load(bias + first + (v * kLanes), lanes) : splat(0);
  for (const Tap& tap : taps) {
#pragma GCC unroll 8
    for (int64_t v = 0; v < kVectors; ++v) {
      const int64_t i = first + (v * kLanes);
      sums[v] = hn::MulAdd(hn::Mul(load(tap.x + i, lanes), splat(tap.mask)), load(tap.weights + i, lanes), sums[v]);
    }
  }
#pragma GCC unroll 8
  for (int64_t v = 0; v < kVectors; ++v) store(hn::Mul(sums[v], splat(mask)), y + first + (v * kLanes), lanes);
}

void filter_rows(const Depthwise& d, int64_t first_row, int64_t end_row) {
  constexpr int64_t kVectors = 8;
  std::vector<Tap> taps;
  for (int64_t row = first_row; row < end_row; ++row) {
    taps.clear();
    for (int64_t tap = 0; tap < d.window.taps; ++tap) {
      const int64_t source = d.window.source(row, tap);
      if (source < 0) continue;
      taps.push_back(
          {d.x + (source * d.x_stride), d.weights + (tap * d.channels), d.x_mask != nullptr ? d.x_mask[source] : 1});
    }
    const float mask = d.y_mask != nullptr ? d.y_mask[row] : 1;
    float* y = d.y + (row * d.channels);
    int64_t i = 0;
    for (; i + (kVectors * kLanes) <= d.channels; i += kVectors * kLanes)
      filter<kVectors>(taps, d.bias, mask, i, kLanes, y);
    for (; i < d.channels; i += kLanes) filter<1>(taps, d.bias, mask, i, d.channels - i, y);
  }
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(filter_rows);

void run(const Depthwise& depthwise, const ParallelFor& parallel_for) {
  constexpr int64_t kRowsPerTask = 32;
  const int64_t rows = depthwise.batch * depthwise.window.output_frames;
  parallel_for(parts(rows, kRowsPerTask), [&](int64_t task) {
    HWY_DYNAMIC_DISPATCH(filter_rows)(depthwise, task * kRowsPerTask, std::min(rows, (task + 1) * kRowsPerTask));
  });
}

}  // namespace voxport::kernels
#endif
