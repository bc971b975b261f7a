#include "kernels/convolution/standardize.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/standardize.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// Blocks are fixed and added in order, so neither threads nor padding change a sum.
constexpr int64_t kBlockFrames = 64;

// Calls visit(block, frame counted across the batch, its x) for each frame of a row.
template <class Visit>
void for_each_frame(const Standardize& s, int64_t row, const ParallelFor& parallel_for, const Visit& visit) {
  const int64_t frames = s.source.window.output_frames;
  parallel_for(parts(frames, kBlockFrames), [&](int64_t block) HWY_ATTR {
    thread_local hwy::AlignedVector<float> memory;
    const int64_t first = block * kBlockFrames;
    Depthwise piece = s.source.part(row, first, std::min(kBlockFrames, frames - first));
    piece.y = at_least(memory, kBlockFrames * piece.channels);
    run(piece, serial_for);
    for (int64_t i = 0; i < piece.window.output_frames; ++i)
      visit(block, (row * frames) + first + i, piece.y + (i * piece.channels));
  });
}

// Of x, or of its squared distance from `centres`.
std::vector<float> means(const Standardize& s, int64_t row, const float* centres, const ParallelFor& parallel_for) {
  const int64_t channels = s.source.channels;
  std::vector<float> sums(parts(s.source.window.output_frames, kBlockFrames) * channels);
  for_each_frame(s, row, parallel_for, [&](int64_t block, int64_t frame, const float* x) HWY_ATTR {
    const Floats mask = splat(s.mask[frame]);
    float* sum = &sums[block * channels];
    for_each_vector(channels, [=](int64_t i, auto count) HWY_ATTR {
      Floats value = load(x + i, count);
      if (centres != nullptr) {
        value = hn::Sub(value, load(centres + i, count));
        value = hn::Mul(value, value);
      }
      store(hn::MulAdd(value, mask, load(sum + i, count)), sum + i, count);
    });
  });
  std::vector<double> totals(channels);
  for (int64_t first = 0; first < std::ssize(sums); first += channels) {
    for (int64_t i = 0; i < channels; ++i) totals[i] += sums[first + i];
  }
  for (double& total : totals) total /= s.counts[row];
  return {totals.begin(), totals.end()};
}

void standardize_row(const Standardize& s, int64_t row, const ParallelFor& parallel_for) {
  const int64_t channels = s.source.channels;
  const std::vector<float> centres = means(s, row, nullptr, parallel_for);
  std::vector<float> factors = means(s, row, centres.data(), parallel_for);
  for (int64_t i = 0; i < channels; ++i) factors[i] = s.gain[i] / std::sqrt(factors[i] + s.epsilon);
  for_each_frame(s, row, parallel_for, [&](int64_t /*block*/, int64_t frame, const float* x) HWY_ATTR {
    float* y = s.y + (frame * channels);
    for_each_vector(channels, [&](int64_t i, auto count) HWY_ATTR {
      const Floats centred = hn::Sub(load(x + i, count), load(&centres[i], count));
      store(gelu(hn::MulAdd(centred, load(&factors[i], count), load(s.bias + i, count))), y + i, count);
    });
  });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(standardize_row);

void run(const Standardize& standardize, const ParallelFor& parallel_for) {
  for (int64_t row = 0; row < standardize.source.batch; ++row)
    dispatched(HWY_DISPATCH_TABLE(standardize_row))(standardize, row, parallel_for);
}

}  // namespace voxport::kernels
#endif
