#include "kernels/convolution/norm_factors.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/norm_factors.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// Floats add up this many frames, and doubles the rest.
constexpr int64_t kPartFrames = 256;

// Of the frames less the first of them, so that a channel far from zero keeps its variance: the sums, then the sums of
// squares.
void add_up_part(const float* x, int64_t frames, int64_t channels, float* sums) {
  constexpr int64_t kRun = 4;
  for (int64_t first = 0; first < frames; first += kRun) {
    const int64_t end = std::min(first + kRun, frames);
    for_each_vector(channels, [&](int64_t i, auto count) HWY_ATTR {
      const Floats origin = load(x + i, count);
      Floats sum = load(sums + i, count);
      Floats squares = load(sums + channels + i, count);
      for (int64_t f = first; f < end; ++f) {
        const Floats value = hn::Sub(load(x + (f * channels) + i, count), origin);
        sum = hn::Add(sum, value);
        squares = hn::MulAdd(value, value, squares);
      }
      store(sum, sums + i, count);
      store(squares, sums + channels + i, count);
    });
  }
}

void run_norm_factors(const NormFactors& n, const ParallelFor& parallel_for) {
  const int64_t count = parts(n.frames, kPartFrames);
  const auto frames_of = [&](int64_t part) { return std::min(kPartFrames, n.frames - (part * kPartFrames)); };
  for (int64_t row = 0; row < n.batch; ++row) {
    const auto start_of = [&](int64_t part) { return n.x + (((row * n.frames) + (part * kPartFrames)) * n.channels); };
    std::vector<float> partial(count * 2 * n.channels);
    parallel_for(count, [&](int64_t part) {
      add_up_part(start_of(part), frames_of(part), n.channels, &partial[part * 2 * n.channels]);
    });
    std::vector<double> sums(n.channels);
    std::vector<double> squares(n.channels);
    for (int64_t part = 0; part < count; ++part) {
      const float* own = &partial[part * 2 * n.channels];
      const auto frames = static_cast<double>(frames_of(part));
      for (int64_t i = 0; i < n.channels; ++i) {
        const double origin = start_of(part)[i];
        sums[i] += own[i] + (frames * origin);
        squares[i] += own[n.channels + i] + (origin * ((2.0 * own[i]) + (frames * origin)));
      }
    }
    float* factors = n.y + (row * 2 * n.channels);
    const auto frames = static_cast<double>(std::max<int64_t>(n.frames, 1));
    for (int64_t i = 0; i < n.channels; ++i) {
      const double mean = sums[i] / frames;
      const double variance = std::max((squares[i] / frames) - (mean * mean), 0.0);
      const double factor = (n.gain != nullptr ? n.gain[i] : 1) / std::sqrt(variance + n.epsilon);
      factors[i] = static_cast<float>(factor);
      factors[n.channels + i] = static_cast<float>((n.bias != nullptr ? n.bias[i] : 0) - (mean * factor));
    }
  }
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_norm_factors);

void run(const NormFactors& norm, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_norm_factors))(norm, parallel_for);
}

}  // namespace voxport::kernels
#endif
