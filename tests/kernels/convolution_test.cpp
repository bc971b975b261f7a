// The convolutions against plain loops in double precision, on odd sizes and on every SIMD target that this CPU has.
#include "kernels/convolution/convolution.h"

#include <cmath>
#include <numbers>

#include "kernels/convolution/depthwise.h"
#include "kernels/convolution/norm_factors.h"
#include "kernels/convolution/spectral_convolution.h"
#include "kernels/convolution/standardize.h"
#include "kernels/each_target.h"

namespace voxport::kernels {
namespace {

class Convolutions : public OnEachTarget {};
INSTANTIATE_TEST_SUITE_P(Targets, Convolutions, all_targets(), target_name);

// Half a step is 1/64000 of a frame's length.
constexpr double kInt16Noise = 3e-4;
// Three real products in place of four raise the noise, and a block spreads it over all its frames.
constexpr double kSpectralNoise = 2 * kInt16Noise;

// A convolution and the memory that it points to.
struct Conv {
  // x [batch, frames, groups * channels], weights [groups * outputs, channels, taps]
  Conv(const Tensor& input, const Tensor& filters, int64_t stride = 1, int64_t dilation = 1, int64_t before = 0,
       int64_t after = 0)
      : x(input), weights(filters) {
    const int64_t groups = x.size(2) / weights.size(1);
    const int64_t taps = weights.size(2);
    const int64_t frames = parts(x.size(1) + before + after - (dilation * (taps - 1)), stride);
    c = {.batch = x.size(0),
         .window = {taps, stride, dilation, before, x.size(1), frames},
         .x = floats(x),
         .filters = {nullptr, groups, weights.size(0) / groups, weights.size(1), taps}};
    packed.resize(c.filters.bytes());
    pack_filters(weights.values<float>(), c.filters, packed);
    c.filters.data = packed.data();
  }

  Sizes sizes() const { return {c.batch, c.window.output_frames, weights.size(0)}; }

  Tensor result(const ParallelFor& parallel_for = two_threads) {
    Tensor y = Tensor::zeros(DType::f32, sizes());
    c.y = floats(y);
    run(c, parallel_for);
    return y;
  }

  Tensor spectral_result(const ParallelFor& parallel_for = two_threads) const {
    PackedFilters spectra = spectra_shape(weights.size(0), weights.size(1));
    std::vector<char> memory(spectra.bytes());
    pack_spectra(weights.values<float>(), c.window.taps, spectra, memory);
    spectra.data = memory.data();
    Tensor y = Tensor::zeros(DType::f32, sizes());
    run(SpectralConvolution{c.batch, c.window, c.x, c.first, spectra, c.bias, c.residuals, c.scale, floats(y)},
        parallel_for);
    return y;
  }

  double activated_input(double value, int64_t row, int64_t channel) const {
    if (const float* norm = c.first.norm; norm != nullptr)
      value = (value * norm[(2 * row * x.size(2)) + channel]) + norm[(((2 * row) + 1) * x.size(2)) + channel];
    if (c.first.snake_rate == nullptr) return value < 0 ? value * c.first.slope : value;
    return value + (std::pow(std::sin(value * c.first.snake_rate[channel]), 2) * c.first.snake_gain[channel]);
  }

  Tensor expected() const {
    const int64_t width = x.size(2);
    const int64_t outputs = weights.size(0);
    const float* filters = floats(weights);
    Tensor y = Tensor::zeros(DType::f32, sizes());
    for (int64_t index = 0; float& value : y.values<float>()) {
      const int64_t output = index % outputs;
      const int64_t first = output / c.filters.outputs * c.filters.channels;
      double sum = c.bias != nullptr ? c.bias[output] : 0;
      for (int64_t tap = 0; tap < c.window.taps; ++tap) {
        const int64_t source = c.window.source(index / outputs, tap);
        for (int64_t i = 0; source >= 0 && i < c.filters.channels; ++i) {
          sum += activated_input(c.x[(source * width) + first + i], source / x.size(1), first + i) *
                 filters[(((output * c.filters.channels) + i) * c.window.taps) + tap];
        }
      }
      if (c.activation == Activation::relu) sum = std::max(sum, 0.0);
      if (c.activation == Activation::gelu) sum *= std::erfc(-sum / std::numbers::sqrt2) / 2;
      for (const float* residual : c.residuals) sum += residual != nullptr ? residual[index] : 0;
      value = static_cast<float>(sum * c.scale);
      ++index;
    }
    return y;
  }

  double error() { return relative_difference(result(), expected()); }
  double spectral_error() const { return relative_difference(spectral_result(), expected()); }

  Tensor x;
  Tensor weights;
  std::vector<char> packed;
  Convolution c;
};

TEST_P(Convolutions, MatchPlainLoops) {
  const std::vector<std::array<int64_t, 10>> cases = {
      {1, 1, 1, 1, 1, 1, 1, 1, 0, 0},       {2, 23, 1, 37, 19, 3, 1, 1, 1, 1}, {1, 41, 1, 5, 101, 7, 1, 3, 18, 0},
      {3, 50, 1, 16, 1, 4, 3, 2, 2, 5},     {2, 11, 5, 7, 17, 16, 1, 1, 8, 7}, {1, 6001, 1, 3, 2, 3, 1, 5, 5, 5},
      {1, 2, 1, 131, 33, 11, 1, 5, 25, 25}, {1, 1700, 1, 9, 3, 2, 2, 1, 0, 0}};
  for (const auto& [batch, frames, groups, channels, outputs, taps, stride, dilation, before, after] : cases) {
    Conv layer(random_tensor({batch, frames, groups * channels}, 1),
               random_tensor({groups * outputs, channels, taps}, 2), stride, dilation, before, after);
    EXPECT_LT(layer.error(), kInt16Noise) << frames << " x " << channels << " x " << outputs;
  }
}

TEST_P(Convolutions, TakeInTheirNeighbours) {
  Conv layer(random_tensor({2, 13, 42}, 1), random_tensor({38, 21, 3}, 2, 0.2F), 1, 2, 4);
  const Tensor numbers = random_tensor({3, 42}, 3, 4);
  const Tensor residuals = random_tensor({2, 2 * 13 * 38}, 4);
  layer.c.bias = floats(numbers);
  layer.c.first.slope = 0.1F;
  layer.c.scale = 0.3F;
  for (const Activation activation : {Activation::none, Activation::relu, Activation::gelu}) {
    layer.c.activation = activation;
    EXPECT_LT(layer.error(), kInt16Noise);
    layer.c.residuals = {floats(residuals), layer.c.residuals[0] != nullptr ? floats(residuals.row(1)) : nullptr};
  }
  layer.c.first.snake_rate = floats(numbers.row(1));
  layer.c.first.snake_gain = floats(numbers.row(2));
  EXPECT_LT(layer.error(), kInt16Noise);
  layer.c.first.norm = floats(residuals);
  EXPECT_LT(layer.error(), kInt16Noise);
}

TEST_P(Convolutions, TheFactorsOfANormGiveEachChannelItsMeanAndDeviation) {
  for (const auto& [frames, channels] : {std::pair<int64_t, int64_t>{2, 1}, {257, 21}, {1500, 48}}) {
    const Tensor x = random_tensor({2, frames, channels}, 1);
    // Far from zero, where the mean of the squares would have no bits left for the variance.
    for (int64_t i = 0; i < x.count(); i += channels) floats(x)[i] += 1000;
    const Tensor numbers = random_tensor({2, channels}, 2);
    const Tensor y = Tensor::zeros(DType::f32, {2, 2, channels});
    run(NormFactors{2, frames, channels, floats(x), floats(numbers), floats(numbers.row(1)), 1e-9F, floats(y)},
        two_threads);
    for (int64_t i = 0; i < channels; ++i) {
      const double bias = floats(numbers.row(1))[i];
      const auto normed = [&](int64_t f) {
        return (double{floats(x.row(1).row(f))[i]} * floats(y.row(1))[i]) + floats(y.row(1).row(1))[i] - bias;
      };
      double sum = 0;
      double squares = 0;
      for (int64_t f = 0; f < frames; ++f) {
        sum += normed(f);
        squares += normed(f) * normed(f);
      }
      EXPECT_NEAR(sum / static_cast<double>(frames), 0, 2e-3);
      EXPECT_NEAR(std::sqrt(squares / static_cast<double>(frames)), std::fabs(floats(numbers)[i]), 1e-4);
    }
  }
}

// Frames that equal the weights, or their negation, make the largest sums that there can be.
TEST_P(Convolutions, NeverOverflow) {
  for (const int64_t width : {1, 2, 3, 64, 3000}) {
    const Tensor rows = Tensor::zeros(DType::f32, {3, width});
    for (int64_t i = 0; i < width; ++i) {
      floats(rows.row(0))[i] = 1e6;
      floats(rows.row(1))[i] = -1e6;
    }
    EXPECT_LT(Conv(rows.reshaped({1, 3, width}), rows.reshaped({3, width, 1})).error(), 2e-3) << width;
  }
}

TEST_P(Convolutions, DependNeitherOnTheBatchNorOnThreadsNorOnHowAStreamIsCut) {
  const Tensor x = random_tensor({3, 2500, 20}, 1);
  floats(x)[0] = 1e6;
  floats(x.row(2))[0] = NAN;
  const Tensor weights = random_tensor({19, 20, 3}, 2);
  const Tensor all = Conv(x, weights, 1, 2).result();
  EXPECT_TRUE(std::isnan(floats(all.row(2))[0]));
  EXPECT_EQ(Conv(x.rows(1, 1), weights, 1, 2).result(serial_for).bytes(), all.row(1).bytes());

  const Tensor piece = x.row(1).rows(101, 11);
  const Tensor past = Tensor::of<float>(piece.rows(0, 4).values<float>(), {4, 20});
  Conv streamed(piece.reshaped({1, 11, 20}), weights, 1, 2);
  streamed.c.past_frames = 4;
  streamed.c.past = floats(past);
  streamed.c.x = floats(piece.row(4));
  EXPECT_EQ(streamed.result().bytes(), all.row(1).rows(101, 7).bytes());
}

TEST_P(Convolutions, ThroughSpectraMatchPlainLoops) {
  const std::vector<std::array<int64_t, 8>> cases = {{1, 1, 1, 1, 1, 1, 0, 0},        {2, 23, 37, 19, 7, 1, 3, 3},
                                                     {1, 341, 5, 101, 11, 3, 15, 15}, {3, 50, 16, 1, 16, 2, 2, 5},
                                                     {1, 9001, 3, 2, 7, 5, 15, 15},   {1, 2, 131, 33, 11, 5, 25, 25},
                                                     {2, 70, 32, 48, 32, 1, 0, 0}};
  for (const auto& [batch, frames, channels, outputs, taps, dilation, before, after] : cases) {
    const Conv layer(random_tensor({batch, frames, channels}, 1), random_tensor({outputs, channels, taps}, 2), 1,
                     dilation, before, after);
    EXPECT_LT(layer.spectral_error(), kSpectralNoise) << frames << " x " << channels << " x " << outputs;
  }
}

TEST_P(Convolutions, ThroughSpectraTakeInTheirNeighbours) {
  Conv layer(random_tensor({2, 43, 21}, 1), random_tensor({38, 21, 7}, 2, 0.2F), 1, 2, 6, 6);
  const Tensor numbers = random_tensor({3, 2 * 43 * 38}, 3);
  layer.c.bias = floats(numbers);
  layer.c.first.slope = 0.1F;
  layer.c.scale = 0.3F;
  for (size_t i = 0; i < layer.c.residuals.size(); ++i) {
    layer.c.residuals[i] = floats(numbers.row(1 + static_cast<int64_t>(i)));
    EXPECT_LT(layer.spectral_error(), kSpectralNoise);
  }
  layer.c.first = {.norm = floats(numbers), .snake_rate = floats(numbers.row(1)), .snake_gain = floats(numbers.row(2))};
  EXPECT_LT(layer.spectral_error(), kSpectralNoise);
}

// Where all channels are alike, every plane of the frames is parallel to the weights'.
TEST_P(Convolutions, ThroughSpectraNeverOverflow) {
  for (const int64_t width : {1, 2, 64, 600}) {
    const Tensor x = Tensor::zeros(DType::f32, {1, 40, width});
    const Tensor weights = Tensor::zeros(DType::f32, {2, width, 7});
    std::ranges::fill(x.values<float>(), -1e6F);
    std::ranges::fill(weights.values<float>(), 1e6F);
    EXPECT_LT(Conv(x, weights, 1, 1, 3, 3).spectral_error(), 2e-3) << width;
  }
}

TEST_P(Convolutions, ThroughSpectraDependNeitherOnTheBatchNorOnThreads) {
  const Tensor x = random_tensor({3, 2500, 20}, 1);
  floats(x.row(0).row(2499))[0] = 1e6;
  floats(x.row(2))[0] = NAN;
  const Tensor weights = random_tensor({19, 20, 7}, 2);
  const Tensor all = Conv(x, weights, 1, 3, 9, 9).spectral_result();
  EXPECT_TRUE(std::isnan(floats(all.row(2))[0]));
  EXPECT_EQ(Conv(x.rows(1, 1), weights, 1, 3, 9, 9).spectral_result(serial_for).bytes(), all.row(1).bytes());
}

TEST(PackedFilters, RefusesWeightsThatAreNotFinite) {
  const Tensor weights = random_tensor({3, 4, 2}, 1);
  for (const float bad : {NAN, INFINITY}) {
    floats(weights)[17] = bad;
    EXPECT_THAT(error_of([&] { Conv(random_tensor({1, 5, 4}, 2), weights); }), HasSubstr("NaN or infinite"));
    const PackedFilters spectra = spectra_shape(3, 4);
    std::vector<char> packed(spectra.bytes());
    EXPECT_THAT(error_of([&] { pack_spectra(weights.values<float>(), 2, spectra, packed); }),
                HasSubstr("NaN or infinite"));
  }
}

Tensor filtered_in_two_dimensions(const Depthwise& d) {
  const int64_t bands = d.across.output_frames;
  Tensor y = Tensor::zeros(DType::f32, {d.batch, d.window.output_frames, bands, d.channels});
  for (int64_t index = 0; float& value : y.values<float>()) {
    const int64_t channel = index % d.channels;
    double sum = d.bias[channel];
    for (int64_t tap = 0; tap < d.window.taps * d.across.taps; ++tap) {
      const int64_t frame = d.window.source(index / d.channels / bands, tap / d.across.taps);
      const int64_t band = d.across.source(index / d.channels % bands, tap % d.across.taps);
      if (frame < 0 || band < 0) continue;
      const float x = d.x[(((frame * d.across.input_frames) + band) * d.x_stride) + (channel % d.x_stride)];
      sum += double{x} * d.x_mask[frame] * d.weights[(tap * d.channels) + channel];
    }
    value = static_cast<float>(std::max(sum, 0.0));
    ++index;
  }
  return y;
}

TEST_P(Convolutions, FilterEachChannelOverTimeAndFrequency) {
  constexpr int64_t kChannels = 147;
  const Tensor weights = random_tensor({3, 5, kChannels}, 2);
  const Tensor numbers = random_tensor({2, kChannels}, 3);
  for (const int64_t inputs : {int64_t{1}, kChannels}) {
    const Tensor x = random_tensor({2, 13, 9, inputs}, 1);
    const Tensor y = Tensor::zeros(DType::f32, {2, 7, 5, kChannels});
    const Depthwise d{.batch = 2,
                      .channels = kChannels,
                      .window = {3, 2, 1, 1, 13, 7},
                      .x = floats(x),
                      .x_stride = inputs,
                      .x_mask = floats(numbers.row(0)),
                      .weights = floats(weights),
                      .bias = floats(numbers.row(1)),
                      .y = floats(y),
                      .across = {5, 2, 1, 2, 9, 5},
                      .relu = true};
    run(d, two_threads);
    EXPECT_LT(relative_difference(y, filtered_in_two_dimensions(d)), 1e-6) << inputs;
  }
}

TEST_P(Convolutions, StandardizeEachChannelOverItsRealFrames) {
  constexpr int64_t kFrames = 531;
  constexpr int64_t kChannels = 19;
  const Tensor samples = random_tensor({2, 2 * kFrames}, 1);
  for (float& value : samples.values<float>()) value += 10;
  const Tensor weights = random_tensor({3, kChannels}, 3);
  const Tensor x = Tensor::zeros(DType::f32, {2, kFrames, kChannels});
  const Depthwise source{.batch = 2,
                         .channels = kChannels,
                         .window = {3, 2, 1, 1, 2 * kFrames, kFrames},
                         .x = floats(samples),
                         .x_stride = 1,
                         .weights = floats(weights),
                         .y = floats(x)};
  run(source, serial_for);
  const float* plain = floats(x);
  const Tensor numbers = random_tensor({2, kChannels}, 2);
  const std::array<float, 2> counts = {kFrames, 300};
  std::vector<float> mask(2 * kFrames);
  std::fill_n(mask.begin(), kFrames + 300, 1.0F);
  const Tensor y = Tensor::zeros(DType::f32, x.sizes());
  const Standardize s{source, mask.data(), counts.data(), floats(numbers), floats(numbers.row(1)), 0.01F, floats(y)};
  run(s, two_threads);

  const Tensor expected = Tensor::zeros(DType::f32, x.sizes());
  for (int64_t line = 0; line < 2 * kChannels; ++line) {
    const int64_t channel = line % kChannels;
    const int64_t first = (line / kChannels * kFrames * kChannels) + channel;
    const double count = counts[line / kChannels];
    double mean = 0;
    double square = 0;
    for (int64_t frame = 0; frame < static_cast<int64_t>(count); ++frame) {
      mean += plain[first + (frame * kChannels)] / count;
      square += std::pow(plain[first + (frame * kChannels)], 2) / count;
    }
    for (int64_t i = first; i < first + (kFrames * kChannels); i += kChannels) {
      const double value =
          ((plain[i] - mean) * s.gain[channel] / std::sqrt(square - (mean * mean) + 0.01)) + s.bias[channel];
      floats(expected)[i] = static_cast<float>(value * std::erfc(-value / std::numbers::sqrt2) / 2);
    }
  }
  EXPECT_LT(relative_difference(y, expected), 1e-5);
}

}  // namespace
}  // namespace voxport::kernels
