// Tuned builds against the plain fp32 form of the same graphs.
#include "engine/engine.h"
#include "formats/onnx/onnx.h"
#include "fusion/fusion.h"
#include "fusion/operators/packed_attention.h"
#include "graph/compound.h"
#include "graph/quantize.h"
#include "support/support.h"

namespace voxport {
namespace {

// Rounding to bytes leaves about 2% of noise in a product of normal numbers.
constexpr double kRoundingNoise = 0.03;
constexpr int64_t kWidth = 72;

Value weights(const Sizes& sizes, unsigned seed) {
  return constant(random_tensor(sizes, seed, sizes.size() > 1 ? 0.12F : 1), fmt("layer{}.weight", seed));
}

Value dense(const Value& x, int64_t outputs, unsigned seed) {
  return linear(x, weights({outputs, x.dim(-1).fixed()}, seed), weights({outputs}, seed + 100));
}

Value norm(const Value& x) { return layer_norm(x, weights({kWidth}, 50), weights({kWidth}, 51), 1e-5F); }

class Tuned : public testing::Test {
 public:
  // The type of each operation that is left, "stock" for those that are not ours.
  std::vector<std::string> operations(Precision precision) const {
    std::vector<std::string> types;
    for (const Value& value : fusion::fuse(quantize(graph, precision)).values()) {
      if (value.inputs().empty()) continue;
      types.push_back(value.as<op::Foreign>() != nullptr ? value.as<op::Foreign>()->type : "stock");
    }
    return types;
  }

  std::unique_ptr<Session> build(Precision precision) const {
    Monitor silent;
    write_onnx(quantize(graph, precision), folder / "tuned.onnx", {.tuned = true}, silent);
    return engine->load(folder / "tuned.onnx");
  }

  double difference(Precision precision, std::vector<Tensor> more_inputs = {}, int64_t frames = 23) const {
    more_inputs.insert(more_inputs.begin(), random_tensor({2, frames, kWidth}, 1));
    const auto expected = engine->load_bytes(onnx_bytes(graph, {.fused = false}))->run(more_inputs);
    const auto actual = build(precision)->run(more_inputs);
    double largest = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      largest = std::max(largest, relative_difference(actual[i].to(DType::f32), expected[i].to(DType::f32)));
    }
    return largest;
  }

  TemporaryFolder folder;
  std::shared_ptr<Engine> engine = Engine::open();
  Graph graph{"tuned"};
  Value x = graph.input("x", DType::f32, {Dim::named("batch"), Dim::named("frames"), kWidth});
};

TEST_F(Tuned, AFeedForwardBlockIsTwoOperations) {
  graph.output("y", x + 0.5F * dense(silu(dense(norm(x), 100, 1)), kWidth, 2));
  EXPECT_THAT(operations(Precision::int8), ElementsAre("Linear", "Linear"));
  EXPECT_LT(difference(Precision::int8), kRoundingNoise);
}

TEST_F(Tuned, ARotatableBlockKeepsItsHiddenLayerInHalves) {
  const auto layer = [](const Value& input, int64_t outputs, unsigned seed) {
    return linear(input, weights({outputs, input.dim(-1).fixed()}, seed), {}, {.rotatable = true});
  };
  graph.output("y", x + layer(gelu(layer(norm(x), 100, 1)), kWidth, 2));
  EXPECT_THAT(operations(Precision::int8), ElementsAre("HalfLinear", "Linear"));
  graph.output("gated", swiglu(layer(x, 64, 3)));
  EXPECT_LT(difference(Precision::int8), kRoundingNoise);
}

TEST_F(Tuned, PackedAttentionChecksItsRunsAndItsStore) {
  const Value keys = graph.input("keys", DType::f32, {1, Dim::named("keys"), kWidth});
  const Value stored = graph.input("stored", DType::u8, {1, Dim::named("blocks"), Dim::named("bytes")});
  const Value runs = graph.input("runs", DType::i64, {1, 1, 3});
  graph.output("y", fusion::packed_cross_attention(x, fusion::pack_keys(keys, keys, 2), runs, {stored, 100}, 2));
  const auto session = build(Precision::int8);
  const auto run = [&](const Sizes& own, int64_t blocks, int64_t rows = 1, int64_t heads = 2) {
    return session->run({random_tensor({rows, 1, kWidth}, 1), random_tensor({1, 70, kWidth}, 2),
                         Tensor::zeros(DType::u8, {1, blocks, fusion::block_bytes(heads)}),
                         Tensor::of<int64_t>(own, {1, 1, 3})})[0];
  };
  EXPECT_LT(relative_difference(run({9, 10, 100}, 0).row(0), random_tensor({70, kWidth}, 2).rows(9, 1)),
            kRoundingNoise);
  EXPECT_THAT(error_of([&] { run({0, 129, 100}, 0); }), HasSubstr("no own keys from 0 to 129 in 2 blocks"));
  EXPECT_THAT(error_of([&] { run({-1, 5, 100}, 0); }), HasSubstr("no own keys from -1"));
  EXPECT_THAT(error_of([&] { run({0, 70, 70}, 0); }), HasSubstr("no stored keys from 6 to 12 in 0 blocks"));
  EXPECT_THAT(error_of([&] { run({0, 70, 101}, 2); }), HasSubstr("more keys than 100 positions"));
  EXPECT_THAT(error_of([&] { run({0, 70, 70}, 2, 2); }), HasSubstr("2 rows need runs"));
  EXPECT_THAT(error_of([&] { run({0, 70, 70}, 2, 1, 1); }), HasSubstr("the stored keys must be"));
}

TEST_F(Tuned, ActivationsAndACastAreFused) {
  graph.output("y", cast(gelu(dense(x, 33, 1)), DType::f16));
  graph.output("z", relu(dense(select(select(x, 0, 0), 0, 0), 5, 2)));
  EXPECT_THAT(operations(Precision::int8), ElementsAre("HalfLinear", "stock", "stock", "stock", "stock", "Linear"));
  EXPECT_LT(difference(Precision::int8), kRoundingNoise);
}

TEST_F(Tuned, NeighboursInAnotherOrderOrWithOtherReadersStayApart) {
  const Value normal = norm(x);
  const Value shared = dense(normal, kWidth, 1);
  graph.output("shared", relu(shared) * shared + normal);
  graph.output("scaled_first", gelu(dense(x, kWidth, 2) * -2));
  graph.output("added_first", (dense(x, kWidth, 3) + x) * 3);
  graph.output("broadcast", dense(x, kWidth, 4) + weights({kWidth}, 5));
  graph.output("two_layers", dense(x, kWidth, 6) + dense(x, kWidth, 7));
  EXPECT_LT(difference(Precision::int8), kRoundingNoise);
}

TEST_F(Tuned, GatesAndTheirNormsAreFused) {
  graph.output("y", x + dense(swiglu(dense(rms_norm(x, weights({kWidth}, 50), 1e-6F), 96, 1)), kWidth, 2));
  graph.output("z", glu(dense(silu(norm(x)), 32, 3)));
  EXPECT_THAT(operations(Precision::int8), ElementsAre("Linear", "Linear", "Linear"));
  const Value shared = dense(x, 32, 5);
  graph.output("odd", swiglu(dense(x, 20, 4)));
  graph.output("shared", concat({swiglu(shared), shared}, -1));
  graph.output("activated_first", glu(relu(dense(x, 32, 6))));
  graph.output("scaled_first", glu(dense(x, 32, 7) * -1));
  EXPECT_LT(difference(Precision::int8), kRoundingNoise);
}

TEST_F(Tuned, OnlyLayersThatTolerateItGetFourBits) {
  const Value matrix = weights({32, kWidth}, 1);
  graph.output("small", linear(x, matrix));
  graph.output("sensitive", linear(x, matrix, {}, {.lowest = Precision::int8}));
  Monitor silent;
  onnx_format().write(graph, folder / "", {.precision = Precision::int4, .tuned = true}, silent);
  const Tensor input = random_tensor({2, 9, kWidth}, 1);
  const Tensor expected = engine->compile(graph)->run({input})[0];
  const std::vector<Tensor> results = engine->load(folder / "tuned.int4.onnx")->run({input});
  EXPECT_THAT(relative_difference(results[0], expected),
              testing::AllOf(testing::Gt(kRoundingNoise), testing::Lt(0.15)));
  EXPECT_LT(relative_difference(results[1], expected), kRoundingNoise);
}

TEST_F(Tuned, ALayerMayBeSomeRowsOfATable) {
  const Value first = graph.input("first", DType::i64, {1});
  graph.output("y", linear(x, embedding(range_from(first, 32), weights({96, kWidth}, 1), {.lowest = Precision::int8})));
  EXPECT_THAT(operations(Precision::int8), ElementsAre("Linear"));
  EXPECT_LT(difference(Precision::int8, {Tensor::of(Sizes{64})}), kRoundingNoise);
  const auto session = build(Precision::int8);
  for (const int64_t row : {-16, 8, 80}) {
    EXPECT_THAT(error_of([&] { session->run({random_tensor({1, 1, kWidth}, 1), Tensor::of(Sizes{row})}); }),
                HasSubstr("cannot take 32 rows of a table of 96"));
  }
}

TEST_F(Tuned, KeysAreNormalisedRotatedAndCachedInOneOperation) {
  const Value cache = graph.input("cache", DType::f16, {x.dim(0), Dim::named("capacity"), 24});
  const Value positions = graph.input("positions", DType::i64, {1, x.dim(1)});
  const Value angles = graph.input("angles", DType::f32, {x.dim(0), x.dim(1), 6});
  const Value keys = rotary(rms_norm(slice(x, 2, 5, 24), weights({12}, 1), 1e-6F), {angles, angles});
  graph.output("keys", scatter(cache, positions, cast(keys, DType::f16)));
  EXPECT_THAT(operations(Precision::fp32), ElementsAre("HalfRowwise"));
  graph.output("turned_first", norm(rotary(x, {angles, angles})));
  std::vector inputs = {random_tensor({2, 7, 24}, 2).to(DType::f16), Tensor::of(Sizes{6, 2}).reshaped({1, 2}),
                        random_tensor({2, 2, 6}, 3)};
  EXPECT_LT(difference(Precision::fp32, inputs, 2), 1e-3);
  inputs[1].values<int64_t>()[0] = 7;
  inputs.insert(inputs.begin(), random_tensor({2, 2, kWidth}, 1));
  EXPECT_THAT(error_of([&] { build(Precision::fp32)->run(inputs); }), HasSubstr("no position 7 in a cache of 7"));
}

TEST_F(Tuned, AttentionSlidesAWindow) {
  const std::vector<Value> qkv = split(x, -1, 3);
  graph.output("y", attention(qkv[0], qkv[1], qkv[2], {.heads = 3, .causal = true, .window = 4}));
  EXPECT_THAT(operations(Precision::fp32), ElementsAre("Attention"));
  for (const int64_t frames : {6, 230}) EXPECT_LT(difference(Precision::fp32, {}, frames), 1e-5);
}

TEST_F(Tuned, ARowDoesNotDependOnItsBatch) {
  graph.output("y", dense(norm(x), 40, 1));
  const auto session = build(Precision::int8);
  const Tensor batch = random_tensor({3, 9, kWidth}, 1);
  EXPECT_EQ(session->run({batch})[0].rows(2, 1).bytes(), session->run({batch.rows(2, 1)})[0].bytes());
}

TEST_F(Tuned, ATiedTableIsPackedOnce) {
  const Value table = weights({37, kWidth}, 1);
  const Value ids = graph.input("ids", DType::i64, {Dim::named("count")});
  graph.output("rows", embedding(ids, table, {.lowest = Precision::int8}));
  graph.output("logits", linear(x, table));
  const Graph tuned = fusion::fuse(quantize(graph, Precision::int8));
  EXPECT_EQ(tuned.outputs()[0].value.input(1), tuned.outputs()[1].value.input(1));
  EXPECT_LT(difference(Precision::int8, {Tensor::of(Sizes{36, 0, 17})}), kRoundingNoise);
  const std::vector inputs = {random_tensor({1, 1, kWidth}, 1), Tensor::of(Sizes{37})};
  EXPECT_THAT(error_of([&] { build(Precision::int8)->run(inputs); }), HasSubstr("no row 37 in a table of 37"));
}

TEST_F(Tuned, ConvolutionsAreIntegerOnlyWhereThatIsAllowed) {
  const op::Window window{.stride = 2, .pad_before = 3, .pad_after = 1, .dilation = 2};
  graph.output("y", gelu(conv1d(x, weights({20, kWidth, 3}, 1), weights({20}, 2), window)));
  graph.output("exact", conv1d(x, weights({20, kWidth, 3}, 3), {}, window, 1, kExact));
  graph.output("z", dense(x, 3, 4));
  EXPECT_THAT(operations(Precision::int8), ElementsAre("Linear", "stock", "Linear"));
  EXPECT_THAT(operations(Precision::fp32), testing::Each("stock"));
  EXPECT_LT(difference(Precision::int8), kRoundingNoise);
  EXPECT_LT(difference(Precision::int8, {}, 24), kRoundingNoise);
}

TEST_F(Tuned, DepthwiseConvolutionIsExact) {
  graph.output("y", conv1d(x, weights({kWidth, 1, 11}, 1), weights({kWidth}, 2), {1, 5, 5}, kWidth));
  EXPECT_THAT(operations(Precision::fp32), ElementsAre("Depthwise"));
  EXPECT_LT(difference(Precision::fp32), 1e-5);
  EXPECT_LT(difference(Precision::fp32, {}, 1), 1e-5);
}

TEST_F(Tuned, DepthwiseConvolutionTakesInMasksAndAShortcut) {
  const Value mask = graph.input("mask", DType::f32, x.shape_with(2, 1));
  const Value real = mask_frames(slice(x, 2, 9, 20), mask);
  graph.output("y", mask_frames(real + conv1d(real, weights({20, 1, 5}, 1), {}, {1, 3, 1}, 20), mask));
  EXPECT_THAT(operations(Precision::fp32), ElementsAre("Depthwise"));
  graph.output("dilated", real + conv1d(real, weights({20, 1, 3}, 2), {}, {1, 1, 3, 2}, 20));
  graph.output("masked_first", real + mask_frames(conv1d(real, weights({20, 1, 3}, 3), {}, {1, 1, 1}, 20), mask));
  EXPECT_LT(difference(Precision::fp32, {random_tensor({2, 23, 1}, 2)}), 1e-5);
}

TEST_F(Tuned, AttentionReadsSlicesInPlace) {
  const std::vector<Value> qkv = split(x, -1, 3);
  const Value lengths = graph.input("lengths", DType::i64, {x.dim(0)});
  const Value bias = graph.input("bias", DType::f32, {x.dim(0), 1, x.dim(1), x.dim(1)});
  graph.output("y", attention(qkv[0], qkv[1], qkv[2], {.heads = 3, .key_lengths = lengths, .bias = bias}));
  EXPECT_THAT(operations(Precision::fp32), ElementsAre("Attention"));
  EXPECT_LT(difference(Precision::fp32, {Tensor::of<int64_t>({23, 7}), random_tensor({2, 1, 23, 23}, 2)}), 1e-5);
}

TEST_F(Tuned, AttentionShiftsScoresByDistanceItself) {
  const std::vector<Value> qkv = split(x, -1, 3);
  const Value scores = graph.input("scores", DType::f32, {x.dim(0), 3, x.dim(1), x.dim(1) * 2});
  graph.output("y", attention(qkv[0], qkv[1], qkv[2], {.heads = 3, .bias = relative_shift(scores)}));
  EXPECT_THAT(operations(Precision::fp32), ElementsAre("Attention"));
  for (const int64_t frames : {1, 23})
    EXPECT_LT(difference(Precision::fp32, {random_tensor({2, 3, frames, 2 * frames}, 2)}, frames), 1e-5);
}

TEST_F(Tuned, AttentionReadsAHalfCacheUpToItsLength) {
  const Value cache = graph.input("cache", DType::f16, {x.dim(0), Dim::named("capacity"), kWidth});
  const Value length = graph.input("length", DType::i64, {1});
  const std::vector<Value> kv = split(cache, -1, 2);
  graph.output("y", attention(x, kv[0], kv[1], {.heads = 4, .kv_heads = 2, .key_lengths = length, .causal = true}));
  const Tensor stored = random_tensor({2, 40, kWidth}, 2).to(DType::f16);
  for (const int64_t frames : {1, 3, 20}) {
    EXPECT_LT(difference(Precision::fp32, {stored, Tensor::of(Sizes{31})}, frames), 1e-5);
  }
  EXPECT_THAT(
      error_of([&] { build(Precision::fp32)->run({random_tensor({2, 1, kWidth}, 1), stored, Tensor::of(Sizes{41})}); }),
      HasSubstr("a length of 41 for 40 keys"));
}

TEST_F(Tuned, WeightsOfTheWrongSizeAreRefused) {
  const Value layer = [&] {
    Graph other("other");
    other.output("y", dense(x, 20, 1));
    return fusion::fuse(quantize(other, Precision::int8)).outputs()[0].value;
  }();
  graph.output("y", layer.with_inputs({x, constant(Tensor::zeros(DType::u8, {100}))}));
  EXPECT_THAT(error_of([&] { build(Precision::fp32)->run({random_tensor({1, 1, kWidth}, 1)}); }),
              HasSubstr("in the input weights, found 100"));
}

}  // namespace
}  // namespace voxport
