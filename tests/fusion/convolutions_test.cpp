// The convolutions of tuned builds against the plain fp32 form of the same graphs.
#include "engine/engine.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/translate.h"
#include "graph/compound.h"
#include "graph/quantize.h"
#include "support/support.h"

namespace voxport {
namespace {

constexpr int64_t kChannels = 21;
constexpr Tolerance kFine{.lowest = Precision::fp16};
// Linear layers have passed through f16 on the way.
constexpr double kFineNoise = 1e-3;

Value filters(const Sizes& sizes, unsigned seed) {
  return constant(random_tensor(sizes, seed, sizes.size() > 1 ? 0.2F : 1), fmt("layer{}.weight", seed));
}

Value filtered(const Value& x, unsigned seed, op::Window window = {1, 1, 1}) {
  return conv1d(x, filters({kChannels, kChannels, 3}, seed), filters({kChannels}, seed + 100), window, 1, kFine);
}

Value some_snake(const Value& x) { return snake(x, filters({kChannels}, 50), filters({kChannels}, 51)); }

class TunedConvolutions : public testing::Test {
 public:
  std::vector<std::string> operations() const {
    std::vector<std::string> types;
    for (const auto& node : translate_to_onnx(quantize(graph, Precision::int8), kOptions).nodes)
      types.push_back(node.type);
    return types;
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const {
    return engine->load_bytes(onnx_bytes(quantize(graph, Precision::int8), kOptions))->run(inputs);
  }

  double difference(const std::vector<Tensor>& inputs = {random_tensor({2, 23, kChannels}, 1)}) const {
    const auto expected = engine->load_bytes(onnx_bytes(graph, {.fused = false}))->run(inputs);
    const auto actual = run(inputs);
    double largest = 0;
    for (size_t i = 0; i < expected.size(); ++i)
      largest = std::max(largest, relative_difference(actual[i], expected[i]));
    return largest;
  }

  static constexpr OnnxOptions kOptions{.tuned = true, .int8 = true};
  std::shared_ptr<Engine> engine = Engine::open();
  Graph graph{"tuned"};
  Value x = graph.input("x", DType::f32, {Dim::named("batch"), Dim::named("frames"), kChannels});
};

TEST_F(TunedConvolutions, AVocodersBlocksAreOneOperationEach) {
  const Value activated = leaky_relu(x, 0.1);
  const Value first = x + filtered(leaky_relu(filtered(activated, 1, {1, 3, 3, 3}), 0.1), 2);
  graph.output("y", (first + (x + filtered(activated, 3))) * 0.5);
  EXPECT_THAT(operations(), ElementsAre("Convolution", "Convolution", "Convolution"));
  EXPECT_LT(difference(), kFineNoise);
}

TEST_F(TunedConvolutions, AnInstanceNormAndSnakeAreAppliedAsTheInputIsRead) {
  constexpr int64_t kWide = 35;
  const auto activated = [](const Value& input) {
    const Sizes width = {input.dim(2).fixed()};
    return snake(instance_norm(input, {}, {}, filters(width, 1), filters(width, 2), 1e-5F), filters(width, 3),
                 filters(width, 4));
  };
  const Value wide = linear(activated(x), filters({kWide, kChannels}, 5), {}, kFine);
  graph.output("y", conv1d(activated(wide), filters({kWide, kWide, 7}, 6), {}, {1, 3, 3}, 1, kFine));
  EXPECT_THAT(operations(), ElementsAre("NormFactors", "Convolution", "NormFactors", "SpectralConvolution"));
  EXPECT_LT(difference(), 2 * kFineNoise);
}

TEST_F(TunedConvolutions, LongWideFiltersThatLookAheadGoThroughSpectra) {
  constexpr int64_t kWide = 35;
  const Value wide = linear(x, filters({kWide, kChannels}, 1), {}, kFine);
  const Value weight = filters({kWide, kWide, 7}, 2);
  const auto long_filter = [&](op::Window window) {
    return conv1d(leaky_relu(wide, 0.1), weight, filters({kWide}, 3), window, 1, kFine);
  };
  graph.output("block", (wide + long_filter({1, 9, 9, 3})) * 0.5);
  EXPECT_THAT(operations(), ElementsAre("Convolution", "SpectralConvolution"));
  graph.output("activated", relu(long_filter({1, 3, 3})));
  graph.output("causal", long_filter({1, 6, 0}));
  graph.output("strided", long_filter({2, 3, 3}));
  EXPECT_THAT(operations(),
              testing::AllOf(testing::Contains("SpectralConvolution").Times(2), testing::Contains("Relu")));
  for (const int64_t frames : {1, 23, 200})
    EXPECT_LT(difference({random_tensor({2, frames, kChannels}, 1)}), kFineNoise);
}

TEST_F(TunedConvolutions, NeighboursInAnotherOrderStayApart) {
  graph.output("scaled_first", filtered(x, 1) * 2 + x);
  graph.output("added_first", relu(filtered(x, 2) + x));
  graph.output("three", filtered(x, 3) + x + x + x);
  graph.output("broadcast", filtered(x, 4) + filters({kChannels}, 5));
  graph.output("padded_after", filtered(pad(some_snake(x), 1, 2, 1), 6));
  graph.output("mirrored", filtered(pad(x, 1, 2, 0, op::PadMode::reflect), 7));
  graph.output("not_snake", filtered(x + square(sin(relu(x) * filters({kChannels}, 8))) * filters({kChannels}, 9), 10));
  EXPECT_LT(difference(), kFineNoise);
}

TEST_F(TunedConvolutions, GroupsAndLinearLayersHave16BitsUnlessTheyMustBeExact) {
  graph.output("grouped", x + gelu(conv1d(x, filters({kChannels, 7, 8}, 1), filters({kChannels}, 2), {1, 4, 3}, 3)));
  graph.output("linear", relu(linear(some_snake(x), filters({5, kChannels}, 3), {}, kFine)));
  EXPECT_THAT(operations(), ElementsAre("Convolution", "Convolution"));
  EXPECT_LT(difference(), kFineNoise);
  graph.output("exact",
               linear(conv1d(x, filters({4, kChannels, 2}, 4), {}, {}, 1, kExact), filters({5, 4}, 5), {}, kExact));
  EXPECT_THAT(operations(), testing::Contains("Convolution").Times(2));
}

TEST_F(TunedConvolutions, AStreamEqualsOnePassBitForBit) {
  const Value past = graph.input("past", DType::f32, x.shape_with(1, 6));
  const Value all = prepend_past(past, x);
  graph.output("streamed", filtered(some_snake(all), 1, {.dilation = 3}));
  graph.output("present", next_past(all));
  graph.output("one_pass", filtered(some_snake(pad(x, 1, 6, 0)), 1, {.dilation = 3}));
  EXPECT_THAT(operations(), ElementsAre("Convolution", "LatestFrames", "Convolution"));
  for (const int64_t frames : {1, 6, 23})
    EXPECT_LT(difference({random_tensor({2, frames, kChannels}, 1), random_tensor({2, 6, kChannels}, 2)}), kFineNoise);

  const Tensor frames = random_tensor({28, kChannels}, 3);
  Tensor state = Tensor::zeros(DType::f32, {1, 6, kChannels});
  const Tensor whole = run({frames.reshaped({1, 28, kChannels}), state})[2].row(0);
  for (int64_t first = 0, count = 1; first < 28; first += count++) {
    const std::vector<Tensor> outputs = run({frames.rows(first, count).reshaped({1, count, kChannels}), state});
    EXPECT_EQ(outputs[0].bytes(), whole.rows(first, count).bytes()) << count;
    state = outputs[1];
  }
}

TEST_F(TunedConvolutions, SeparableStagesKeepTheirChannelsLast) {
  const std::vector<op::Window> halving(2, {2, 1, 1});
  const Value first = relu(conv(unsqueeze(x, 1), filters({11, 1, 3, 3}, 1), filters({11}, 2), halving));
  const Value mask = graph.input("mask", DType::f32, {x.dim(0), 1, x.dim(1), 1});
  const Value masked = mask_frames(first, slice(mask, 2, 0, first.dim(2)));
  const Value second = conv(masked, filters({11, 1, 3, 3}, 3), filters({11}, 4), halving, 11);
  const Value third = relu(conv(second, filters({9, 11, 1, 1}, 5), filters({9}, 6), {{}, {}}));
  graph.output("y", conv(third, filters({9, 1, 3, 3}, 7), {}, halving, 9));
  EXPECT_THAT(operations(), testing::AllOf(testing::Contains("Depthwise2d").Times(2), testing::Contains("Convolution"),
                                           testing::Contains("Transpose").Times(1)));
  for (const int64_t frames : {1, 23, 61})
    EXPECT_LT(difference({random_tensor({2, frames, kChannels}, 1), random_tensor({2, 1, frames, 1}, 2)}), kFineNoise);
}

TEST_F(TunedConvolutions, ALinearLayerGathersItsOwnRows) {
  const Value indices = graph.input("indices", DType::i64, {Dim::named("rows"), 3});
  const Value first = relu(linear(select(x, 0, 0), filters({kChannels, kChannels}, 2), filters({kChannels}, 3), kFine));
  graph.output("y", relu(linear(gather_rows(first, indices), filters({17, 3 * kChannels}, 1))));
  EXPECT_THAT(operations(),
              testing::AllOf(testing::Contains("GatheredLinear"), testing::Not(testing::Contains("Pad"))));
  const Tensor table = random_tensor({1, 23, kChannels}, 1);
  const Tensor chosen = Tensor::zeros(DType::i64, {101, 3});
  for (int64_t i = 0; int64_t& place : chosen.values<int64_t>()) place = i++ * 7 % 24;
  EXPECT_LT(difference({table, chosen}), 0.03);
  chosen.values<int64_t>()[5] = 24;
  EXPECT_THAT(error_of([&] { run({table, chosen}); }), HasSubstr("outside a table of 23 rows"));
}

TEST_F(TunedConvolutions, AFrontOverRawAudioIsOneExactOperation) {
  const Value mask = graph.input("mask", DType::f32, x.shape_with(2, 1));
  const Value counts = graph.input("counts", DType::f32, {x.dim(0), 1, 1});
  const Value y = conv1d(mask, filters({kChannels, 1, 3}, 1), {}, {1, 1, 1}, 1, kExact);
  graph.output("y", gelu(instance_norm(y, mask, counts, filters({kChannels}, 2), filters({kChannels}, 3), 0.01F)));
  EXPECT_THAT(operations(), ElementsAre("Standardize"));
  const Tensor numbers = random_tensor({2, 601, 1}, 2);
  for (float& number : numbers.values<float>()) number = std::max(number, 0.0F);
  EXPECT_LT(difference({random_tensor({2, 601, kChannels}, 1), numbers,
                        Tensor::of<float>(std::vector{240.F, 300.F}, {2, 1, 1})}),
            1e-5);
}

}  // namespace
}  // namespace voxport
