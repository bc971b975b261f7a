#include "kernels/rowwise.h"

#include <algorithm>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rowwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// y may be x.
void rotate(const Rowwise& r, int64_t row, const float* x, float* y) {
  const int64_t half = r.head_size / 2;
  const int64_t angles = row % (r.rotation_batch * r.frames) * half;
  for (int64_t head = 0; head < r.width; head += r.head_size) {
    for_each_vector(half, [&](int64_t i, auto count) HWY_ATTR {
      const Floats cosine = load(r.cosines + angles + i, count);
      const Floats sine = load(r.sines + angles + i, count);
      const Floats first = load(x + head + i, count);
      const Floats second = load(x + head + half + i, count);
      store(hn::NegMulAdd(second, sine, hn::Mul(first, cosine)), y + head + i, count);
      store(hn::MulAdd(first, sine, hn::Mul(second, cosine)), y + head + half + i, count);
    });
  }
}

void run_row(const Rowwise& r, int64_t row) {
  thread_local hwy::AlignedVector<float> memory;
  const int64_t frame = r.positions != nullptr ? r.positions[row % (r.positions_batch * r.frames)] : row % r.frames;
  const int64_t start = ((row / r.frames * r.y_frames) + frame) * r.width;
  float* floats = r.half_output ? at_least(memory, r.width) : static_cast<float*>(r.y) + start;
  const float* x = r.x + (row * r.x_stride);
  if (r.norm.gain != nullptr) {
    for (int64_t i = 0; i < r.width; i += r.norm_size) normalize(r.norm, x + i, r.norm_size, floats + i);
    x = floats;
  }
  if (r.cosines != nullptr) {
    rotate(r, row, x, floats);
    x = floats;
  }
  if (r.half_output) {
    uint16_t* y = static_cast<uint16_t*>(r.y) + start;
    for_each_vector(r.width, [&](int64_t i, auto count) HWY_ATTR { store(load(x + i, count), y + i, count); });
  } else if (x != floats) {
    std::copy_n(x, r.width, floats);
  }
}

void run_rowwise(const Rowwise& r, const ParallelFor& parallel_for) {
  constexpr int64_t kTaskNumbers = 16384;
  const int64_t rows = r.batch * r.frames;
  const int64_t task_rows = parts(kTaskNumbers, r.width);
  parallel_for(parts(rows, task_rows), [&](int64_t task) {
    for (int64_t row = task * task_rows; row < std::min(rows, (task + 1) * task_rows); ++row) run_row(r, row);
  });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_rowwise);

void run(const Rowwise& rowwise, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_rowwise))(rowwise, parallel_for);
}

}  // namespace voxport::kernels
#endif
