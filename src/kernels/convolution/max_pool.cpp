#include "kernels/convolution/max_pool.h"

#include <algorithm>
#include <cmath>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/max_pool.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// Their sums fill the registers.
constexpr int64_t kFilteredAtOnce = 12;

// The magnitudes of that many results from `first` on, in one vector of channels. The last frame fills up.
template <class Lanes>
HWY_INLINE void filter_frames(const MaxPool& p, const float* x, int64_t first, const float* filters, Lanes lanes,
                              float* to) {
  const float* frames[kFilteredAtOnce];
  Floats sums[kFilteredAtOnce];
#pragma GCC unroll 16
  for (int64_t i = 0; i < kFilteredAtOnce; ++i) {
    frames[i] = x + (std::min(first + i, p.window.output_frames - 1) * p.window.stride);
    sums[i] = splat(0);
  }
  const int64_t channels = p.channels;
  for (int64_t tap = 0, taps = p.window.taps; tap < taps; ++tap) {
    const Floats weights = load(filters + (tap * channels), lanes);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kFilteredAtOnce; ++i) sums[i] = hn::MulAdd(weights, splat(frames[i][tap]), sums[i]);
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < kFilteredAtOnce; ++i) store(hn::Abs(sums[i]), to + (i * channels), lanes);
}

void pool_frames(const MaxPool& p, const float* x, int64_t frames, float* y) {
  for (int64_t frame = 0; frame < frames; ++frame, x += p.size * p.channels, y += p.channels) {
    for_each_vector(p.channels, [&](int64_t i, auto lanes) HWY_ATTR {
      Floats largest = load(x + i, lanes);
      for (int64_t tap = 1; tap < p.size; ++tap) largest = hn::Max(largest, load(x + (tap * p.channels) + i, lanes));
      store(largest, y + i, lanes);
    });
  }
}

void normalize_audio(const MaxPool::Norm& norm, const float* x, int64_t count, float* y) {
  const auto average = [&](const auto& function) HWY_ATTR {
    Floats sum = splat(0);
    for_each_vector(count, [&](int64_t i, auto lanes) HWY_ATTR {
      sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(kF32, lanes), function(load(x + i, lanes))));
    });
    return hn::ReduceSum(kF32, sum) / static_cast<float>(count);
  };
  const Floats mean = splat(average([](Floats each) HWY_ATTR { return each; }));
  const float variance =
      average([&](Floats each) HWY_ATTR { return hn::Mul(hn::Sub(each, mean), hn::Sub(each, mean)); });
  const Floats gain = splat(*norm.gain / std::sqrt(variance + norm.epsilon));
  for_each_vector(count, [&](int64_t i, auto lanes) HWY_ATTR {
    store(hn::MulAdd(hn::Sub(load(x + i, lanes), mean), gain, splat(*norm.bias)), y + i, lanes);
  });
}

void filter_and_pool(const MaxPool& p, const float* x, float* y) {
  thread_local hwy::AlignedVector<float> normalized;
  if (p.x_norm.gain != nullptr) {
    normalize_audio(p.x_norm, x, p.window.input_frames, at_least(normalized, p.window.input_frames));
    x = normalized.data();
  }
  constexpr int64_t kBlockFrames = 2 * kFilteredAtOnce;
  hwy::AlignedVector<float> filtered(kBlockFrames * p.size * p.channels);
  for (int64_t frame = 0; frame < p.frames(); frame += kBlockFrames) {
    for_each_vector(p.channels, [&](int64_t i, auto lanes) HWY_ATTR {
      for (int64_t done = 0; done < kBlockFrames * p.size; done += kFilteredAtOnce)
        filter_frames(p, x, (frame * p.size) + done, p.filters + i, lanes, &filtered[(done * p.channels) + i]);
    });
    pool_frames(p, filtered.data(), std::min(kBlockFrames, p.frames() - frame), y + (frame * p.channels));
  }
}

void normalize(const MaxPool& p, float* y) {
  const int64_t size = p.frames() * p.channels;
  const Floats share = splat(1 / static_cast<float>(p.frames()));
  for_each_vector(p.channels, [&](int64_t first, auto lanes) HWY_ATTR {
    const auto average = [&](const auto& function) HWY_ATTR {
      Floats sum = splat(0);
      for (int64_t i = first; i < size; i += p.channels) sum = hn::Add(sum, function(load(y + i, lanes)));
      return hn::Mul(sum, share);
    };
    const Floats mean = average([](Floats x) HWY_ATTR { return x; });
    const Floats variance = average([&](Floats x) HWY_ATTR { return hn::Mul(hn::Sub(x, mean), hn::Sub(x, mean)); });
    const Floats gain = hn::Div(load(p.norm.gain + first, lanes), hn::Sqrt(hn::Add(variance, splat(p.norm.epsilon))));
    const Floats bias = load(p.norm.bias + first, lanes);
    for (int64_t i = first; i < size; i += p.channels) {
      const Floats value = hn::MulAdd(hn::Sub(load(y + i, lanes), mean), gain, bias);
      store(hn::Max(value, hn::Mul(value, splat(p.slope))), y + i, lanes);
    }
  });
}

void run_max_pool(const MaxPool& p, const ParallelFor& parallel_for) {
  parallel_for(p.batch, [&](int64_t row) {
    float* y = p.y + (row * p.frames() * p.channels);
    if (p.filters != nullptr) {
      filter_and_pool(p, p.x + (row * p.window.input_frames), y);
    } else {
      pool_frames(p, p.x + (row * p.window.input_frames * p.channels), p.frames(), y);
    }
    if (p.norm.gain != nullptr) normalize(p, y);
  });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_max_pool);

void run(const MaxPool& pool, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_max_pool))(pool, parallel_for);
}

}  // namespace voxport::kernels
#endif
