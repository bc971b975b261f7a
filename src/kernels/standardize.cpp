#include "kernels/standardize.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/standardize.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// Blocks are fixed and added in order, so neither threads nor padding change a sum.
constexpr int64_t kBlockFrames = 256;

// Calls visit(block, frame counted across the batch) for each frame of a row.
template <class Visit>
void for_each_frame(const Standardize& s, int64_t row, const ParallelFor& parallel_for, const Visit& visit) {
  parallel_for(parts(s.frames, kBlockFrames), [&](int64_t block) HWY_ATTR {
    for (int64_t frame = block * kBlockFrames; frame < std::min(s.frames, (block + 1) * kBlockFrames); ++frame)
      visit(block, (row * s.frames) + frame);
  });
}

// Of x, or of its squared distance from `centres`.
std::vector<float> means(const Standardize& s, int64_t row, const float* centres, const ParallelFor& parallel_for) {
  std::vector<float> sums(parts(s.frames, kBlockFrames) * s.channels);
  for_each_frame(s, row, parallel_for, [&](int64_t block, int64_t frame) HWY_ATTR {
    const float* x = s.x + (frame * s.channels);
    const Floats mask = splat(s.mask[frame]);
    float* sum = &sums[block * s.channels];
    for_each_vector(s.channels, [=](int64_t i, auto count) HWY_ATTR {
      Floats value = load(x + i, count);
      if (centres != nullptr) {
        value = hn::Sub(value, load(centres + i, count));
        value = hn::Mul(value, value);
      }
      store(hn::MulAdd(value, mask, load(sum + i, count)), sum + i, count);
    });
  });
  std::vector<float> result(s.channels);
  for (int64_t channel = 0; channel < s.channels; ++channel) {
    double total = 0;
    for (int64_t i = channel; i < std::ssize(sums); i += s.channels) total += sums[i];
    result[channel] = static_cast<float>(total / s.counts[row]);
  }
  return result;
}

void standardize_row(const Standardize& s, int64_t row, const ParallelFor& parallel_for) {
  const std::vector<float> centres = means(s, row, nullptr, parallel_for);
  std::vector<float> factors = means(s, row, centres.data(), parallel_for);
  for (int64_t i = 0; i < s.channels; ++i) factors[i] = s.gain[i] / std::sqrt(factors[i] + s.epsilon);
  for_each_frame(s, row, parallel_for, [&](int64_t /*block*/, int64_t frame) HWY_ATTR {
    const float* x = s.x + (frame * s.channels);
    float* y = s.y + (frame * s.channels);
    for_each_vector(s.channels, [&](int64_t i, auto count) HWY_ATTR {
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
  for (int64_t row = 0; row < standardize.batch; ++row)
    HWY_DYNAMIC_DISPATCH(standardize_row)(standardize, row, parallel_for);
}

}  // namespace voxport::kernels
#endif
