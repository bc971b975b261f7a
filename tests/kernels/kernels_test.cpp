// Each kernel against plain loops in double precision, on odd sizes and on every SIMD target that this CPU has.
#include <cmath>
#include <numbers>

#include "kernels/attention/attention.h"
#include "kernels/convolution/depthwise.h"
#include "kernels/each_target.h"
#include "kernels/linear/linear.h"
#include "kernels/rowwise.h"

namespace voxport::kernels {
namespace {

class Kernels : public OnEachTarget {};
INSTANTIATE_TEST_SUITE_P(Targets, Kernels, all_targets(), target_name);

// A linear layer and the memory that it points to.
struct Layer {
  Layer(const Tensor& input, const Tensor& matrix, WeightBits bits = WeightBits::eight, bool rotated = false)
      : x(input), weights(matrix), linear{.rows = x.size(0), .x = x.data(), .half_input = x.dtype() == DType::f16} {
    linear.weights = {nullptr, weights.size(0), weights.size(1), bits, rotated};
    packed.resize(linear.weights.bytes());
    pack_weights(weights.values<float>(), linear.weights, packed);
    linear.weights.data = packed.data();
  }

  Tensor result(const ParallelFor& parallel_for = two_threads) {
    const Tensor y = Tensor::zeros(linear.half_output ? DType::f16 : DType::f32, {linear.rows, linear.width()});
    linear.y = y.data();
    run(linear, parallel_for);
    return y.to(DType::f32);
  }

  Tensor unpacked() const {
    Tensor all = Tensor::zeros(DType::f32, weights.sizes());
    for (int64_t row = 0; row < all.size(0); ++row) unpack_row(linear.weights, row, floats(all.row(row)));
    return all;
  }

  Tensor x;
  Tensor weights;
  std::vector<char> packed;
  Linear linear;
};

Layer rotated_layer(const Tensor& x, const Tensor& weights) {
  return {x, weights, WeightBits::eight, /*rotated=*/true};
}

Tensor product(const Tensor& x, const Tensor& weights) {
  const int64_t inputs = x.size(1);
  const int64_t outputs = weights.size(0);
  Tensor y = Tensor::zeros(DType::f32, {x.size(0), outputs});
  const float* left = floats(x);
  const float* right = floats(weights);
  for (int64_t index = 0; float& value : y.values<float>()) {
    double sum = 0;
    for (int64_t i = 0; i < inputs; ++i) {
      sum += double{left[(index / outputs * inputs) + i]} * right[(index % outputs * inputs) + i];
    }
    value = static_cast<float>(sum);
    ++index;
  }
  return y;
}

// Rounding to bytes leaves about 2% of noise in a product of normal numbers.
constexpr double kRoundingNoise = 0.03;

TEST_P(Kernels, LinearIsCloseToTheFloatProduct) {
  const std::vector<std::array<int64_t, 3>> sizes = {{1, 1, 1},    {1, 67, 131},  {2, 64, 16}, {3, 5, 65},
                                                     {10, 130, 7}, {17, 560, 81}, {13, 3, 33}, {803, 33, 19}};
  for (const auto& [rows, inputs, outputs] : sizes) {
    Layer layer(random_tensor({rows, inputs}, 1), random_tensor({outputs, inputs}, 2));
    EXPECT_LT(relative_difference(layer.result(), product(layer.x, layer.weights)), kRoundingNoise)
        << rows << " x " << inputs << " x " << outputs;
    EXPECT_LT(relative_difference(rotated_layer(layer.x, layer.weights).result(), product(layer.x, layer.weights)),
              kRoundingNoise)
        << rows << " x " << inputs << " x " << outputs;
    Layer small(layer.x, layer.weights, WeightBits::four);
    EXPECT_LT(relative_difference(small.result(), product(small.x, small.unpacked())), kRoundingNoise)
        << rows << " x " << inputs << " x " << outputs;
  }
}

// A few channels that are 20 times the rest, as after Whisper's norms.
TEST_P(Kernels, RotatedLinearIsNoNoisierWithOutlyingChannels) {
  const Tensor x = random_tensor({33, 512}, 1);
  for (int64_t i = 0; i < x.count(); i += 128) floats(x)[i] *= 20;
  const Tensor weights = random_tensor({150, 512}, 2);
  const Tensor expected = product(x, weights);
  EXPECT_LT(relative_difference(rotated_layer(x, weights).result(), expected),
            relative_difference(Layer(x, weights).result(), expected));
}

// The rows are more than one slab.
TEST_P(Kernels, RotatedRowsDependNeitherOnTheBatchNorOnThreads) {
  const Tensor x = random_tensor({270, 4100}, 1);
  floats(x)[0] = 1e6;
  const Tensor weights = random_tensor({35, 4100}, 2);
  const Tensor all = rotated_layer(x, weights).result();
  for (const int64_t rows : {1, 17, 33, 170})
    EXPECT_EQ(rotated_layer(x.rows(100, rows), weights).result(serial_for).bytes(), all.rows(100, rows).bytes())
        << rows;
}

TEST_P(Kernels, LinearReadsHalves) {
  const Tensor halves = random_tensor({7, 77}, 1).to(DType::f16);
  const Tensor weights = random_tensor({20, 77}, 2);
  for (const bool rotated : {false, true}) {
    EXPECT_EQ(Layer(halves, weights, WeightBits::eight, rotated).result().bytes(),
              Layer(halves.to(DType::f32), weights, WeightBits::eight, rotated).result().bytes());
  }
}

// The best even grid of 16 levels leaves 10.7% of noise in normal numbers; one fitted to each group does better.
TEST(PackedWeights, FourBitsAreFittedToEachGroup) {
  const Tensor weights = random_tensor({19, 640}, 1);
  std::ranges::fill(weights.row(3).values<float>(), 0);
  const Tensor unpacked = Layer(weights, weights, WeightBits::four).unpacked();
  double noise = 0;
  double signal = 0;
  for (int64_t i = 0; i < weights.count(); ++i) {
    noise += std::pow(floats(unpacked)[i] - floats(weights)[i], 2);
    signal += std::pow(floats(weights)[i], 2);
  }
  EXPECT_LT(std::sqrt(noise / signal), 0.095);
}

TEST_P(Kernels, LinearKeepsAnOutlierToItsGroup) {
  const Tensor x = random_tensor({1, 256}, 1);
  const Tensor weights = random_tensor({40, 256}, 2);
  floats(x)[70] = 1e5;
  for (int64_t row = 0; row < 40; ++row) std::fill_n(floats(weights.row(row)) + 64, 64, 0.0F);
  EXPECT_LT(relative_difference(Layer(x, weights).result(), product(x, weights)), kRoundingNoise);
}

// Small whole numbers, with one in each group that makes its scale 1, are quantized with no loss.
TEST_P(Kernels, LinearIsExactOnWholeNumbers) {
  const Tensor x = random_tensor({11, 200}, 1, 8);
  const Tensor weights = random_tensor({37, 200}, 2, 8);
  for (const Tensor& tensor : {x, weights}) {
    for (float& value : tensor.values<float>()) value = std::round(value);
  }
  for (int64_t group = 0; group < 200; group += kGroupInputs) {
    for (int64_t row = 0; row < 37; ++row) floats(weights.row(row))[group + (row % 8)] = kLargestWeight;
    for (int64_t row = 0; row < 11; ++row) floats(x.row(row))[group + (row % 8)] = row % 2 == 0 ? 127 : -127;
  }
  EXPECT_EQ(relative_difference(Layer(x, weights).result(), product(x, weights)), 0);
}

// Rows that equal the weights, or their negation, make the largest sums that there can be.
TEST_P(Kernels, LinearNeverOverflows) {
  for (int64_t width = 1; width <= 64; ++width) {
    const Tensor rows = Tensor::zeros(DType::f32, {17, 128});
    for (int64_t i = 0; i < width; ++i) {
      floats(rows.row(0))[i] = 1;
      floats(rows.row(1))[i] = -1;
      floats(rows.row(2))[i] = i % 2 == 0 ? 1 : -1;
      floats(rows.row(3))[(i / 2 * 4) + (i % 2)] = 1;
    }
    EXPECT_LT(relative_difference(Layer(rows, rows).result(), product(rows, rows)), kRoundingNoise) << width;
  }
}

TEST_P(Kernels, LinearRowsDependNeitherOnTheBatchNorOnThreads) {
  const Tensor x = random_tensor({800, 70}, 1);
  floats(x)[0] = 1e6;
  const Tensor weights = random_tensor({90, 70}, 2);
  for (const WeightBits bits : {WeightBits::eight, WeightBits::four}) {
    const Tensor all = Layer(x, weights, bits).result();
    EXPECT_EQ(Layer(x.rows(97, 1), weights, bits).result(serial_for).bytes(), all.rows(97, 1).bytes());
    for (const int64_t rows : {7, 16, 17, 64, 65, 99})
      EXPECT_EQ(Layer(x.rows(700, rows), weights, bits).result().bytes(), all.rows(700, rows).bytes()) << rows;
  }
}

#ifdef __x86_64__
// ONNX Runtime's own kernels share our threads, and may size AMX's tile registers only once on each.
TEST(Amx, IsLeftAsItWasFound) {
  if (usable_targets().front() != HWY_AVX3_SPR) GTEST_SKIP() << "this CPU has no AMX";
  using Configuration = std::array<uint8_t, 64>;
  // One register, of 3 rows of 8 bytes.
  Configuration narrow{1};
  narrow[16] = 8;
  narrow[48] = 3;
  for (const Configuration& before : {narrow, Configuration{}}) {
    asm volatile("ldtilecfg %0" : : "m"(before));
    Layer layer(random_tensor({40, 70}, 1), random_tensor({20, 70}, 2));
    const Tensor y = layer.result(serial_for);
    Configuration after{};
    asm volatile("sttilecfg %0" : "=m"(after));
    EXPECT_EQ(after, before);
    EXPECT_LT(relative_difference(y, product(layer.x, layer.weights)), kRoundingNoise);
  }
}
#endif

double activated(Activation activation, double x) {
  if (activation == Activation::relu) return std::max(x, 0.0);
  if (activation == Activation::gelu) return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  if (activation == Activation::sigmoid) return 1 / (1 + std::exp(-x));
  return activation == Activation::silu ? x / (1 + std::exp(-x)) : x;
}

void expect_bias_activation_scale_and_residual(Layer layer) {
  const Tensor plain = layer.result();
  const Tensor bias = random_tensor({75}, 3);
  const Tensor residual = random_tensor({9, 75}, 4);
  layer.linear.bias = floats(bias);
  layer.linear.residual = floats(residual);
  layer.linear.scale = 0.5F;
  for (const Activation activation :
       {Activation::none, Activation::relu, Activation::gelu, Activation::silu, Activation::sigmoid}) {
    const Tensor expected = Tensor::zeros(DType::f32, {9, 75});
    for (int64_t i = 0; i < expected.count(); ++i) {
      const double value = activated(activation, floats(plain)[i] + floats(bias)[i % 75]);
      floats(expected)[i] = static_cast<float>((value / 2) + floats(residual)[i]);
    }
    layer.linear.activation = activation;
    layer.linear.half_output = false;
    EXPECT_LT(relative_difference(layer.result(), expected), 1e-6);
    layer.linear.half_output = true;
    EXPECT_LT(relative_difference(layer.result(), expected), 1e-3);
  }
}

TEST_P(Kernels, LinearAppliesBiasActivationScaleAndResidual) {
  for (const bool rotated : {false, true}) {
    expect_bias_activation_scale_and_residual(
        {random_tensor({9, 20}, 1), random_tensor({75, 20}, 2), WeightBits::eight, rotated});
  }
}

TEST_P(Kernels, LinearGatesOneHalfWithTheOther) {
  constexpr int64_t kHalf = 48;
  Layer layer(random_tensor({71, 70}, 1), random_tensor({2 * kHalf, 70}, 2, 0.1F));
  const Tensor bias = random_tensor({2 * kHalf}, 3);
  const Tensor residual = random_tensor({71, kHalf}, 4);
  layer.linear.bias = floats(bias);
  const Tensor plain = layer.result();
  layer.linear.activation = Activation::silu;
  layer.linear.residual = floats(residual);
  for (const Gate gate : {Gate::first_half, Gate::second_half}) {
    const Tensor expected = Tensor::zeros(DType::f32, {71, kHalf});
    for (int64_t i = 0; i < expected.count(); ++i) {
      const float* pair = floats(plain.row(i / kHalf)) + (i % kHalf);
      const int64_t offset = gate == Gate::first_half ? 0 : kHalf;
      floats(expected)[i] =
          static_cast<float>((activated(Activation::silu, pair[offset]) * pair[kHalf - offset]) + floats(residual)[i]);
    }
    layer.linear.gate = gate;
    EXPECT_LT(relative_difference(layer.result(), expected), 1e-5);
  }
}

// Each run of `size` numbers by itself.
Tensor normalized(const Tensor& x, const Norm& norm, int64_t size) {
  Tensor y = Tensor::zeros(DType::f32, x.sizes());
  for (int64_t start = 0; start < x.count(); start += size) {
    const float* run = floats(x) + start;
    double mean = 0;
    double variance = norm.epsilon;
    for (int64_t i = 0; norm.centred && i < size; ++i) mean += run[i] / static_cast<double>(size);
    for (int64_t i = 0; i < size; ++i) variance += std::pow(run[i] - mean, 2) / static_cast<double>(size);
    for (int64_t i = 0; i < size; ++i) {
      const auto unit = static_cast<float>((run[i] - mean) / std::sqrt(variance));
      floats(y)[start + i] = (unit * norm.gain[i]) + (norm.bias != nullptr ? norm.bias[i] : 0);
    }
  }
  return y;
}

TEST_P(Kernels, LinearNormalisesItsInput) {
  for (const int64_t width : {77, 128}) {
    Layer layer(random_tensor({5, width}, 1, 3), random_tensor({21, width}, 2));
    for (float& value : layer.x.values<float>()) value += 100;
    const Tensor gain = random_tensor({width}, 3);
    const Tensor shift = random_tensor({width}, 4);
    for (const Norm& norm : {Norm{floats(gain), floats(shift), 2}, Norm{floats(gain), nullptr, 2, false}}) {
      const Tensor normal = normalized(layer.x, norm, width);
      layer.linear.norm = norm;
      layer.linear.silu_first = false;
      EXPECT_LT(relative_difference(layer.result(), Layer(normal, layer.weights).result()), 1e-3);
      for (float& value : normal.values<float>()) value = static_cast<float>(activated(Activation::silu, value));
      layer.linear.silu_first = true;
      EXPECT_LT(relative_difference(layer.result(), Layer(normal, layer.weights).result()), 1e-3);
    }
  }
}

TEST_P(Kernels, RowwiseNormalisesRotatesAndStoresHeads) {
  constexpr int64_t kHalf = 19;
  constexpr int64_t kWidth = 6 * kHalf;
  const Tensor x = random_tensor({2, 3, kWidth}, 1);
  const Tensor gain = random_tensor({2 * kHalf}, 2);
  const Tensor turns = random_tensor({2, 3, kHalf}, 3);
  const std::array<int64_t, 6> positions = {4, 0, 2, 1, 2, 3};
  Rowwise r{.batch = 2,
            .frames = 3,
            .width = kWidth,
            .x = floats(x),
            .x_stride = kWidth,
            .norm = {floats(gain), nullptr, 0.1F, false},
            .norm_size = 2 * kHalf,
            .cosines = floats(turns.row(0)),
            .sines = floats(turns.row(1)),
            .head_size = 2 * kHalf,
            .positions = positions.data(),
            .positions_batch = 2,
            .y_frames = 5};
  const Tensor normal = normalized(x, r.norm, r.norm_size);
  const Tensor expected = random_tensor({2, 5, kWidth}, 4);
  for (int64_t i = 0; i < x.count(); ++i) {
    const int64_t row = i / kWidth;
    const int64_t angle = (row % 3 * kHalf) + (i % kHalf);
    const float other = i / kHalf % 2 == 0 ? -floats(normal)[i + kHalf] : floats(normal)[i - kHalf];
    floats(expected.row(row / 3).row(positions.at(row)))[i % kWidth] =
        (floats(normal)[i] * r.cosines[angle]) + (other * r.sines[angle]);
  }
  for (const DType dtype : {DType::f32, DType::f16}) {
    const Tensor cache = random_tensor({2, 5, kWidth}, 4).to(dtype);
    r.y = cache.data();
    r.half_output = dtype == DType::f16;
    run(r, two_threads);
    EXPECT_LT(relative_difference(cache.to(DType::f32), expected), r.half_output ? 1e-3 : 1e-6);
  }
}

// x: [batch, frames, channels] -> [batch * output frames, taps * channels]
Tensor unfolded(const Tensor& x, const Window& window) {
  const int64_t channels = x.size(2);
  Tensor rows = Tensor::zeros(DType::f32, {x.size(0) * window.output_frames, window.taps * channels});
  float* to = floats(rows);
  for (int64_t batch = 0; batch < x.size(0); ++batch) {
    for (int64_t start = 0; start < window.output_frames * window.stride; start += window.stride) {
      for (int64_t tap = 0; tap < window.taps; ++tap, to += channels) {
        const int64_t frame = start - window.padding + (tap * window.dilation);
        if (frame >= 0 && frame < x.size(1)) std::copy_n(floats(x.row(batch).row(frame)), channels, to);
      }
    }
  }
  return rows;
}

constexpr Window kWindow{.taps = 3, .stride = 2, .dilation = 2, .padding = 3, .input_frames = 41, .output_frames = 22};

TEST_P(Kernels, LinearSlidesAWindow) {
  const Tensor x = random_tensor({2, 41, 13}, 1);
  Layer layer(unfolded(x, kWindow), random_tensor({18, 39}, 2));
  const Tensor expected = layer.result();
  layer.linear.x = floats(x);
  layer.linear.window = kWindow;
  EXPECT_EQ(layer.result().bytes(), expected.bytes());
}

TEST(PackedWeights, RefusesWeightsThatAreNotFinite) {
  const Tensor weights = random_tensor({3, 9}, 1);
  for (const float bad : {NAN, INFINITY}) {
    floats(weights)[17] = bad;
    EXPECT_THAT(error_of([&] { Layer(weights, weights); }), HasSubstr("NaN, infinite"));
    EXPECT_THAT(error_of([&] { rotated_layer(weights, weights); }), HasSubstr("NaN, infinite"));
  }
}

TEST_P(Kernels, DepthwiseMatchesPlainLoops) {
  for (const int64_t channels : {1, 13, 147}) {
    const Tensor x = random_tensor({2, 41, channels}, 1);
    const Tensor weights = random_tensor({3, channels}, 2);
    const Tensor bias = random_tensor({channels}, 3);
    const Tensor x_mask = random_tensor({2, 41}, 4);
    const Tensor y_mask = random_tensor({44}, 5);
    const Tensor y = Tensor::zeros(DType::f32, {44, channels});
    run(Depthwise{2, channels, kWindow, floats(x), channels, floats(x_mask), floats(weights), floats(bias),
                  floats(y_mask), floats(y)},
        two_threads);
    for (int64_t i = 0; i < x.count(); ++i) floats(x)[i] *= floats(x_mask)[i / channels];

    const Tensor windows = unfolded(x, kWindow);
    const Tensor expected = Tensor::zeros(DType::f32, {44, channels});
    for (int64_t row = 0; row < 44; ++row) {
      float* sums = floats(expected.row(row));
      const float* window = floats(windows.row(row));
      std::copy_n(floats(bias), channels, sums);
      for (int64_t i = 0; i < 3 * channels; ++i) sums[i % channels] += window[i] * floats(weights)[i];
      for (int64_t i = 0; i < channels; ++i) sums[i] *= floats(y_mask)[row];
    }
    EXPECT_LT(relative_difference(y, expected), 1e-6) << channels;
  }
}

// One head of one query, from f32 keys and values.
void attend_plainly(const Attention& a, int64_t batch, int64_t query, int64_t head, float* y) {
  const int64_t length = a.lengths != nullptr ? a.lengths[batch] : a.keys;
  const int64_t offset = head * a.kv_heads / a.heads * a.head_size;
  const float* q = a.q.row<float>(batch, query) + (head * a.head_size);
  std::vector<double> sums(a.head_size);
  double total = 0;
  for (int64_t key = 0; key < length && (!a.causal || key <= length - a.queries + query); ++key) {
    if (a.window > 0 && key <= length - a.queries + query - a.window) continue;
    const float* k = a.k.row<float>(batch, key) + offset;
    const float* v = a.v.row<float>(batch, key) + offset;
    double score = 0;
    for (int64_t i = 0; i < a.head_size; ++i) score += double{q[i]} * k[i];
    const double weight = std::exp((score * a.scale) + (a.bias.data ? a.bias.row(batch, head, query)[key] : 0));
    total += weight;
    for (double& sum : sums) sum += weight * *v++;
  }
  for (const double sum : sums) *y++ = total > 0 ? static_cast<float>(sum / total) : 0;
}

// Keys and values are slices of one tensor, which is NaN past each length. `expected` is computed if it is empty.
double attention_error(Attention a, const std::vector<int64_t>& lengths, bool biased, Tensor& expected) {
  const int64_t width = a.heads * a.head_size;
  const int64_t kv_width = a.kv_heads * a.head_size;
  const Tensor q = random_tensor({a.batch, a.queries, width + 3}, 1, 2);
  const Tensor kv = random_tensor({a.batch, a.keys, 2 * kv_width}, 2).to(DType::f16).to(DType::f32);
  for (int64_t row = 0; row < std::ssize(lengths); ++row) {
    std::ranges::fill(kv.row(row).values<float>().subspan(2 * kv_width * lengths[row]), NAN);
  }
  const Tensor bias = random_tensor({a.heads, a.queries, a.keys}, 3);
  floats(bias)[0] = -INFINITY;
  if (biased) a.bias = {floats(bias), 0, a.queries * a.keys, a.keys};
  a.lengths = lengths.empty() ? nullptr : lengths.data();
  a.scale = 1 / std::sqrt(static_cast<float>(a.head_size));
  a.q = {floats(q) + 3, a.queries * (width + 3), width + 3};
  a.k = a.v = {floats(kv), a.keys * 2 * kv_width, 2 * kv_width};
  a.v.data = floats(kv) + kv_width;

  if (!expected) {
    expected = Tensor::zeros(DType::f32, {a.batch, a.queries, width});
    for (int64_t i = 0; i < a.batch * a.queries * a.heads; ++i) {
      attend_plainly(a, i / a.heads / a.queries, i / a.heads % a.queries, i % a.heads,
                     floats(expected) + (i * a.head_size));
    }
  }
  const Tensor halves = kv.to(DType::f16);
  if (a.half_kv) {
    a.k.data = halves.data();
    a.v.data = halves.data() + (2 * kv_width);
  }
  const Tensor y = random_tensor(expected.sizes(), 4);
  a.y = floats(y);
  run(a, two_threads);
  return relative_difference(y, expected);
}

TEST_P(Kernels, AttentionMatchesPlainLoops) {
  const std::vector<std::array<int64_t, 3>> sizes = {{1, 2, 1},   {1, 531, 64}, {3, 259, 13}, {8, 9, 48},
                                                     {9, 7, 128}, {35, 401, 6}, {261, 263, 3}};
  for (const auto& [queries, keys, head_size] : sizes) {
    for (const unsigned options : {0b0000, 0b0001, 0b0110, 0b1011, 0b1100, 0b10010, 0b11111}) {
      const auto has = [&](unsigned bit) { return (options >> bit & 1U) != 0; };
      Attention a{.batch = 2,
                  .queries = queries,
                  .keys = keys,
                  .heads = 4,
                  .kv_heads = has(0) ? 2 : 4,
                  .head_size = head_size,
                  .half_kv = has(0),
                  .causal = has(1),
                  .window = has(4) ? (keys / (has(0) ? 9 : 2)) + 2 : 0};
      static std::map<std::array<int64_t, 3>, Tensor> for_all_targets;
      Tensor& expected = for_all_targets[{queries, keys, options}];
      const auto lengths = has(2) ? std::vector{keys - 1, keys / 3} : std::vector<int64_t>{};
      EXPECT_LT(attention_error(a, lengths, has(3), expected), 1e-5)
          << queries << " x " << keys << ", options " << options;
      a.quantized = true;
      EXPECT_LT(attention_error(a, lengths, has(3), expected), 2e-3)
          << queries << " x " << keys << ", options " << options;
    }
  }
}

TEST(Attention, RefusesALengthPastTheKeys) {
  const int64_t length = 6;
  const Attention attention{.batch = 1, .queries = 1, .keys = 5, .lengths = &length};
  EXPECT_THAT(error_of([&] { run(attention, serial_for); }), HasSubstr("length of 6 for 5 keys"));
}

}  // namespace
}  // namespace voxport::kernels
