// The kernels of the speaker networks against plain loops in double precision, on odd sizes and on every SIMD target.
#include <cmath>

#include "kernels/convolution/convolution_2d.h"
#include "kernels/convolution/max_pool.h"
#include "kernels/each_target.h"
#include "kernels/recurrent/lstm.h"

namespace voxport::kernels {
namespace {

class SpeakerKernels : public OnEachTarget {};
INSTANTIATE_TEST_SUITE_P(Targets, SpeakerKernels, all_targets(), target_name);

Window sliding(int64_t frames, int64_t taps, int64_t stride, int64_t padding) {
  return {taps, stride, 1, padding, frames, ((frames + (2 * padding) - taps) / stride) + 1};
}

Tensor plain_convolution_2d(const Convolution2d& c, const Tensor& weights) {
  Tensor y = Tensor::zeros(DType::f32, {c.batch, c.down.output_frames, c.across.output_frames, c.filters.outputs});
  const int64_t taps = c.down.taps * c.across.taps;
  for (int64_t at = 0; at < y.count(); ++at) {
    const int64_t output = at % c.filters.outputs;
    const int64_t place = at / c.filters.outputs;
    double sum = c.bias[output] + (c.residual != nullptr ? c.residual[at] : 0);
    for (int64_t i = 0; i < c.filters.channels * taps; ++i) {
      const int64_t row = c.down.source(place / c.across.output_frames, i % taps / c.across.taps);
      const int64_t column = c.across.source(place % c.across.output_frames, i % c.across.taps);
      if (row < 0 || column < 0) continue;
      sum += floats(weights)[(output * c.filters.channels * taps) + i] *
             c.x[(((row * c.across.input_frames) + column) * c.filters.channels) + (i / taps)];
    }
    floats(y)[at] = static_cast<float>(c.relu ? std::max(sum, 0.0) : sum);
  }
  return y;
}

TEST_P(SpeakerKernels, Convolution2d) {
  struct Case {
    int64_t rows, columns, channels, outputs, taps, stride;
  };
  for (const auto [rows, columns, channels, outputs, taps, stride] :
       {Case{3, 37, 32, 32, 3, 1}, {5, 67, 5, 19, 3, 2}, {4, 66, 8, 40, 1, 2}, {1, 1, 3, 1, 3, 1}}) {
    const Tensor x = random_tensor({2, rows, columns, channels}, 1);
    for (float& each : x.values<float>()) each = std::max(each, 0.0F);
    const Tensor weights = random_tensor({outputs, channels, taps, taps}, 2);
    const Tensor bias = random_tensor({outputs}, 3);
    Convolution2d c{.batch = 2,
                    .down = sliding(rows, taps, stride, taps / 2),
                    .across = sliding(columns, taps, stride, taps / 2),
                    .x = floats(x),
                    .filters = {nullptr, outputs, channels, taps, taps},
                    .bias = floats(bias),
                    .relu = taps == 3 && outputs > 1};
    std::vector<char> packed(c.filters.bytes());
    pack_filters(weights.values<float>(), c.filters, packed);
    c.filters.data = packed.data();
    const Tensor residual = random_tensor({2, c.down.output_frames, c.across.output_frames, outputs}, 4);
    if (stride == 1) c.residual = floats(residual);
    const Tensor y = Tensor::zeros(DType::f32, residual.sizes());
    c.y = floats(y);
    run(c, two_threads);
    EXPECT_LT(relative_difference(y, plain_convolution_2d(c, weights)), 0.02) << channels;
  }
}

// Of the values [frames, channels], in place.
void plain_instance_norm(std::span<double> values, int64_t channels, const MaxPool::Norm& norm) {
  const auto frames = static_cast<double>(std::ssize(values) / channels);  // NOLINT(bugprone-integer-division)
  for (int64_t channel = 0; channel < channels; ++channel) {
    double sum = 0;
    double squares = 0;
    for (size_t i = channel; i < values.size(); i += channels) {
      sum += values[i];
      squares += values[i] * values[i];
    }
    const double deviation = std::sqrt((squares / frames) - std::pow(sum / frames, 2) + norm.epsilon);
    for (size_t i = channel; i < values.size(); i += channels)
      values[i] = ((values[i] - (sum / frames)) / deviation * norm.gain[channel]) + norm.bias[channel];
  }
}

Tensor plain_max_pool(const MaxPool& p) {
  std::vector<double> x(p.x, p.x + (p.window.input_frames * (p.filters != nullptr ? 1 : p.channels)));
  if (p.x_norm.gain != nullptr) plain_instance_norm(x, 1, p.x_norm);
  std::vector<double> y(p.frames() * p.channels, -INFINITY);
  for (int64_t at = 0; at < p.frames() * p.size * p.channels; ++at) {
    const int64_t frame = at / p.channels;
    double filtered = 0;
    for (int64_t tap = 0; p.filters != nullptr && tap < p.window.taps; ++tap)
      filtered += x[(frame * p.window.stride) + tap] * p.filters[(tap * p.channels) + (at % p.channels)];
    double& largest = y[(frame / p.size * p.channels) + (at % p.channels)];
    largest = std::max(largest, p.filters != nullptr ? std::fabs(filtered) : x[at]);
  }
  if (p.norm.gain != nullptr) plain_instance_norm(y, p.channels, p.norm);
  for (double& each : y) each = std::max(each, each * p.slope);
  return Tensor::of(y).to(DType::f32);
}

TEST_P(SpeakerKernels, MaxPoolAloneAndWithItsNeighbours) {
  constexpr int64_t kChannels = 21;
  const Tensor x = random_tensor({2, 601, kChannels}, 1);
  const Tensor filters = random_tensor({17, kChannels}, 2);
  const Tensor gains = random_tensor({2, kChannels}, 3);
  const MaxPool::Norm norm{floats(gains), floats(gains) + kChannels, 1e-5F};
  const MaxPool alone{.batch = 2, .channels = kChannels, .size = 3, .x = floats(x), .window = sliding(601, 1, 1, 0)};
  MaxPool whole = alone;
  whole.filters = floats(filters);
  whole.window = sliding(601, 17, 4, 0);
  whole.x_norm = whole.norm = norm;
  whole.slope = 0.01F;
  for (MaxPool pool : {alone, whole}) {
    const Tensor y = Tensor::zeros(DType::f32, {2, pool.frames() * kChannels});
    pool.y = floats(y);
    run(pool, two_threads);
    pool.x += 601 * (pool.filters != nullptr ? 1 : kChannels);
    EXPECT_LT(relative_difference(y.row(1), plain_max_pool(pool)), 1e-5);
  }
}

void plain_lstm(const Lstm& l, const Tensor& weights, int64_t row, int64_t direction, float* y) {
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  std::vector<double> joined(l.channels + l.width);
  std::vector<double> cells(l.width);
  for (int64_t done = 0; done < l.frames; ++done) {
    const int64_t frame = (row * l.frames) + (direction == 0 ? done : l.frames - 1 - done);
    std::copy_n(l.x + (frame * l.channels), l.channels, joined.begin());
    std::vector<double> gates(l.directions[direction].bias, l.directions[direction].bias + (4 * l.width));
    const std::span<const float> own = weights.row(direction).values<float>();
    for (size_t i = 0; i < own.size(); ++i) gates[i / joined.size()] += own[i] * joined[i % joined.size()];
    for (int64_t i = 0; i < l.width; ++i) {
      cells[i] =
          (sigmoid(gates[(2 * l.width) + i]) * cells[i]) + (sigmoid(gates[i]) * std::tanh(gates[(3 * l.width) + i]));
      joined[l.channels + i] = sigmoid(gates[l.width + i]) * std::tanh(cells[i]);
      y[(((2 * frame) + direction) * l.width) + i] = static_cast<float>(joined[l.channels + i]);
    }
  }
}

TEST_P(SpeakerKernels, Lstm) {
  const Tensor x = random_tensor({17, 5, 11}, 1);
  const Tensor weights = random_tensor({2, 76, 11 + 19}, 2, 0.2F);
  const Tensor biases = random_tensor({2, 76}, 3);
  // Gates that are far open or shut.
  floats(biases)[0] = 200;
  floats(biases)[1] = floats(biases)[(3 * 19) + 2] = -200;
  for (const bool rotated : {false, true}) {
    const Tensor y = Tensor::zeros(DType::f32, {17, 5, 38});
    Lstm lstm{.batch = 17, .frames = 5, .channels = 11, .width = 19, .x = floats(x), .y = floats(y)};
    std::array<std::vector<char>, 2> packed;
    for (const int direction : {0, 1}) {
      PackedWeights layout{.outputs = weights.size(1), .inputs = weights.size(2), .rotated = rotated};
      packed[direction].resize(layout.bytes());
      pack_weights(weights.row(direction).values<float>(), layout, packed[direction]);
      layout.data = packed[direction].data();
      lstm.directions[direction] = {layout, floats(biases.row(direction))};
    }
    run(lstm, two_threads);
    const Tensor expected = Tensor::zeros(DType::f32, y.sizes());
    for (int64_t task = 0; task < 2 * lstm.batch; ++task)
      plain_lstm(lstm, weights, task / 2, task % 2, floats(expected));
    EXPECT_LT(relative_difference(y, expected), 0.04) << rotated;
  }
}

}  // namespace
}  // namespace voxport::kernels
