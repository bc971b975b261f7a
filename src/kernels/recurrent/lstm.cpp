#include "kernels/recurrent/lstm.h"

#include <algorithm>
#include <vector>

#include "kernels/linear/linear.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recurrent/lstm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// These share each read of the weights.
constexpr int64_t kTaskRows = 16;

// With it, sigmoid(x) = 1 / d and tanh(x / 2) = (2 - d) / d, so that a product of the two takes one division.
HWY_INLINE Floats one_plus_exp_of_minus(Floats x) {
  constexpr float kMostPower = 29;
  const Floats power =
      hn::Clamp(hn::Mul(x, splat(-std::numbers::log2e_v<float>)), splat(-kMostPower), splat(kMostPower));
  return hn::MulAdd(exp2_of_negative(hn::Sub(power, splat(kMostPower))), splat(0x1p29F), splat(1));
}

HWY_INLINE Floats sigmoid_times_tanh(Floats gate, Floats x) {
  const Floats divisor = one_plus_exp_of_minus(hn::Add(x, x));
  return hn::Div(hn::Sub(splat(2), divisor), hn::Mul(divisor, one_plus_exp_of_minus(gate)));
}

void update_cells(const float* gates, int64_t width, float* cells, float* hidden) {
  for_each_vector(width, [&](int64_t i, auto lanes) HWY_ATTR {
    const auto gate = [&](int64_t index) HWY_ATTR { return load(gates + (index * width) + i, lanes); };
    const Floats kept = hn::Div(load(cells + i, lanes), one_plus_exp_of_minus(gate(2)));
    const Floats cell = hn::Add(kept, sigmoid_times_tanh(gate(0), gate(3)));
    store(cell, cells + i, lanes);
    store(sigmoid_times_tanh(gate(1), cell), hidden + i, lanes);
  });
}

void run_direction(const Lstm& l, int64_t direction, int64_t first_row, int64_t rows) {
  const int64_t inputs = l.channels + l.width;
  std::vector<float> joined(rows * inputs);
  std::vector<float> cells(rows * l.width);
  hwy::AlignedVector<float> gates(rows * 4 * l.width);
  const Linear step{.rows = rows,
                    .x = joined.data(),
                    .weights = l.directions[direction].weights,
                    .bias = l.directions[direction].bias,
                    .y = gates.data()};
  for (int64_t done = 0; done < l.frames; ++done) {
    const auto position = [&](int64_t row) {
      return ((first_row + row) * l.frames) + (direction == 0 ? done : l.frames - 1 - done);
    };
    for (int64_t row = 0; row < rows; ++row)
      std::copy_n(l.x + (position(row) * l.channels), l.channels, &joined[row * inputs]);
    run(step, serial_for);
    for (int64_t row = 0; row < rows; ++row) {
      float* hidden = &joined[(row * inputs) + l.channels];
      update_cells(&gates[row * 4 * l.width], l.width, &cells[row * l.width], hidden);
      std::copy_n(hidden, l.width, l.y + (((2 * position(row)) + direction) * l.width));
    }
  }
}

void run_lstm(const Lstm& l, const ParallelFor& parallel_for) {
  parallel_for(2 * parts(l.batch, kTaskRows), [&](int64_t task) {
    const int64_t first = task / 2 * kTaskRows;
    run_direction(l, task % 2, first, std::min(kTaskRows, l.batch - first));
  });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_lstm);

void run(const Lstm& lstm, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_lstm))(lstm, parallel_for);
}

}  // namespace voxport::kernels
#endif
