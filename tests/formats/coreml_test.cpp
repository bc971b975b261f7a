#include "formats/coreml/coreml.h"

#include <cmath>
#include <random>

#include "engine/engine.h"
#include "formats/coreml/bounds.h"
#include "formats/coreml/interpret.h"
#include "formats/coreml/translate.h"
#include "graph/compound.h"
#include "support/support.h"

namespace voxport {
namespace {

Value weight(const Sizes& sizes, unsigned seed, float deviation = 0.3F) {
  return constant(random_tensor(sizes, seed, deviation), fmt("layer.{}.weight", seed));
}

Value norm(const Value& x) {
  return layer_norm(x, weight({x.dim(-1).fixed()}, 1, 1), weight({x.dim(-1).fixed()}, 2), 1e-5F);
}

// Every operation, with the cases that no recognizer has: caches, shared heads, names and outputs that need care.
Graph everything() {
  Graph graph("everything");
  const Value x = graph.input("x.in", DType::f32, {2, 6, 8});
  const Value lengths = graph.input("state", DType::i64, {2});
  const Value h = linear(norm(x), weight({8, 8}, 3), weight({8}, 4));
  const Value cache =
      scatter(slice(h, 2, 0, 4), unsqueeze(lengths - 2, 1) + range(2), slice(slice(x, 1, 1, 2, 3), 2, 4, 4));
  graph.output("cache", cache);
  graph.output("attended", attention(h, cache, cache, {.heads = 4, .kv_heads = 2, .key_lengths = lengths}));
  graph.output("causal", attention(h, x, x, {.heads = 2, .causal = true, .window = 3}));
  graph.output("filtered", silu(conv1d(gelu(h), weight({4, 4, 3}, 5), {}, {2, 1, 2, 2}, /*groups=*/2)));
  graph.output("deep", linear(split_heads(norm(x), 2), weight({3, 4}, 6)));
  graph.output("computed_weight", linear(h, weight({3, 8}, 7) + 1));
  graph.output("functions", softplus(x) + tanh(x) * erf(x) - sqrt(abs(x)) / exp(sin(x)) + log(square(cos(x)) + 1));
  graph.output("reduced", concat({sum(x, 1), mean(relu(h), 1), max(minimum(x, sigmoid(x)), 1)}, 1));
  graph.output("padded", pad(pad(log_softmax(h), 1, 2, 1, op::PadMode::reflect), 0, 0, 1));
  graph.output("rows", embedding(argmax(x) / 2, weight({4, 5}, 8)));
  graph.output("table", sin(cast(unsqueeze(range(3), 1), DType::f32) * weight({1, 4}, 9)));
  graph.output("lengths", lengths);
  graph.output("cache again", cache);
  graph.metadata()["purpose"] = "a test";
  return graph;
}

const std::vector<Tensor> kInputs = {random_tensor({2, 6, 8}, 10), Tensor::of(std::vector<int64_t>{6, 3})};

class CoreMl : public testing::Test {
 protected:
  fs::path write(const Graph& graph, Precision precision) {
    const fs::path package = folder_ / fmt("{}.mlpackage", name_of(precision));
    write_coreml(graph, package, precision, monitor_);
    return package;
  }

  void expect_same_results(const Graph& graph, const std::vector<Tensor>& inputs, Precision precision, double bar) {
    const std::vector<Tensor> expected = engine_->compile(graph)->run(inputs);
    const std::vector<Tensor> actual = engine_->load(write(graph, precision))->run(inputs);
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_LE(relative_difference(actual[i].to(DType::f32), expected[i].to(DType::f32)), bar)
          << graph.outputs()[i].name << " at " << name_of(precision);
    }
  }

  TemporaryFolder folder_;
  RecordingMonitor monitor_;
  std::shared_ptr<Engine> engine_ = Engine::open();
};

TEST_F(CoreMl, EveryOperationComesBackAtEveryPrecision) {
  expect_same_results(everything(), kInputs, Precision::fp32, 1e-6);
  expect_same_results(everything(), kInputs, Precision::fp16, 4e-3);
  expect_same_results(everything(), kInputs, Precision::int8, 2e-2);
}

TEST_F(CoreMl, PortsGetLegalNamesAndNarrowIntegers) {
  const Graph graph = read_coreml(write(everything(), Precision::fp32));
  EXPECT_EQ(graph.inputs()[0].describe(), "x_in f32 [2, 6, 8]");
  EXPECT_EQ(graph.inputs()[1].describe(), "v_state i32 [2]");
  EXPECT_EQ(graph.outputs().back().name, "cache_again");
  EXPECT_EQ(graph.metadata().at("purpose"), "a test");
}

TEST_F(CoreMl, TablesOfPositionsAreFolded) {
  Graph graph("table");
  graph.output("y", sin(cast(unsqueeze(range(3), 1), DType::f32) * weight({1, 4}, 9)));
  std::vector<std::string> types;
  for (const coreml::Operation& each : coreml::translate(graph, Precision::fp32, monitor_).operations) {
    types.push_back(each.type);
  }
  EXPECT_THAT(types, ElementsAre("const", "identity"));
}

TEST_F(CoreMl, Fp16RoundsAndOverflowsWhenItIsRun) {
  Graph graph("halves");
  const Value x = cast(graph.input("x", DType::f32, {3}), DType::f16);
  graph.output("y", cast(x * 4 / 4, DType::f32));
  const Tensor y = engine_->load(write(graph, Precision::fp32))->run({Tensor::of<float>({2049, 20000, 1e-8F})})[0];
  EXPECT_THAT(y.values<float>(), ElementsAre(2048, INFINITY, 0));
}

TEST_F(CoreMl, LayersThatCouldOverflowAreScaledOrStayFp32) {
  for (const float deviation : {1e-3F, 1.0F, 1e3F, 1e6F}) {
    Graph graph("large");
    const Value x = graph.input("x", DType::f32, {2, 6, 8});
    const Value hidden = relu(linear(norm(x), weight({16, 8}, 3, deviation), weight({16}, 4, deviation)));
    graph.output("after a norm", linear(hidden, weight({8, 16}, 5)));
    graph.output("before any", linear(x, weight({8, 8}, 6, deviation)));
    graph.output("products", matmul(hidden, transpose(hidden)));
    expect_same_results(graph, {random_tensor({2, 6, 8}, 7, 1e6)}, Precision::fp16, 4e-3);
    expect_same_results(graph, {random_tensor({2, 6, 8}, 7, 1e6)}, Precision::int8, 3e-2);
  }
}

// Two blocks with their norms first. The layers that add to the residual stream have weights of this deviation.
Graph residual_stream(float deviation, bool clamped) {
  Graph graph("stream");
  Value x = graph.input("x", DType::f32, {2, 6, 8});
  if (clamped) x = minimum(maximum(x, -8), 8);
  x = linear(x, weight({8, 8}, 3));
  for (const unsigned seed : {10U, 20U}) {
    const Value hidden = gelu(linear(norm(x), weight({16, 8}, seed), weight({16}, seed + 1)));
    x = x + 0.5 * linear(hidden, weight({8, 16}, seed + 2, deviation), weight({8}, seed + 3, deviation));
  }
  graph.output("y", norm(x));
  return graph;
}

TEST_F(CoreMl, AResidualStreamIsFp16IfASmallScaleMakesItFit) {
  const auto casts = [&](const Graph& graph) {
    return std::ranges::count(coreml::translate(graph, Precision::fp16, monitor_).operations, "cast",
                              &coreml::Operation::type);
  };
  // One for the input and one for the output. At 2e4, the stream really passes 65504.
  for (const float deviation : {1e-3F, 1.0F, 1e3F, 2e4F}) {
    const Graph graph = residual_stream(deviation, /*clamped=*/true);
    EXPECT_EQ(casts(graph), 2) << deviation;
    for (const float size : {1e-2F, 1.0F, 1e6F}) {
      expect_same_results(graph, {random_tensor({2, 6, 8}, 7, size)}, Precision::fp16, 4e-3);
      expect_same_results(graph, {random_tensor({2, 6, 8}, 7, size)}, Precision::int8, 3e-2);
    }
  }
  for (const Graph& graph : {residual_stream(1e6, /*clamped=*/true), residual_stream(1, /*clamped=*/false)}) {
    EXPECT_GT(casts(graph), 2);
    expect_same_results(graph, {random_tensor({2, 6, 8}, 7, 1e6)}, Precision::fp16, 4e-3);
  }
}

TEST_F(CoreMl, AVeryLongResidualStreamStaysFp32) {
  const auto half_sums_and_norms = [&](unsigned blocks) {
    Graph graph("long");
    Value x = tanh(graph.input("x", DType::f32, {2, 8}));
    for (unsigned i = 0; i < blocks; ++i) x = x + linear(norm(x), weight({8, 8}, 3 + i));
    graph.output("y", norm(x));
    const coreml::Program program = coreml::translate(graph, Precision::fp16, monitor_);
    return std::ranges::count_if(program.operations, [](const coreml::Operation& each) {
      return (each.type == "add" || each.type == "layer_norm") && each.result.dtype == DType::f16;
    });
  };
  EXPECT_EQ(half_sums_and_norms(32), 65);
  EXPECT_EQ(half_sums_and_norms(33), 1);  // The first norm reads no sum.
}

TEST_F(CoreMl, AScaledNormKeepsItsEpsilonForQuietAndSilentFrames) {
  // Only the first input has large weights, so without it the variance is near epsilon.
  Graph graph("quiet");
  const Value x = minimum(maximum(graph.input("x", DType::f32, {1, 8}), -8), 8);
  const auto element = [](int64_t row, int64_t column) { return column == 0 ? 5e4 : row == column ? 1.0 : 0.0; };
  graph.output("y", norm(linear(x, table(8, 8, element))));
  const Tensor quiet = Tensor::of<float>({0, 4e-3F, -3e-3F, 5e-3F, -6e-3F, 2e-3F, 3e-3F, -4e-3F}).reshaped({1, 8});
  expect_same_results(graph, {quiet}, Precision::fp16, 4e-3);
  expect_same_results(graph, {Tensor::zeros(DType::f32, {1, 8})}, Precision::fp16, 4e-3);
}

TEST_F(CoreMl, AttentionScoresThatCouldOverflowKeepTheirSmallDifferences) {
  Graph graph("scores");
  const Value x = minimum(maximum(graph.input("x", DType::f32, {1, 2, 2}), -256), 256);
  graph.output("y", softmax(matmul(x, transpose(x))));
  // The scores are 40001 and 40002, and 40002 and 40004, where fp16 has steps of 32.
  expect_same_results(graph, {Tensor::of<float>({200, 1, 200, 2}).reshaped({1, 2, 2})}, Precision::fp16, 4e-3);
}

TEST_F(CoreMl, ASliceOfALayersOutputsHasTheBoundOfItsOwnRows) {
  const Value x = tanh(input("x", DType::f32, {1, 2}));
  const Value y = linear(x, constant(Tensor::of<float>({1, -2, 100, 200}).reshaped({2, 2})),
                         constant(Tensor::of<float>({-4, 400})));
  coreml::Bounds bounds;
  EXPECT_EQ(bounds.of(y), 700);
  EXPECT_EQ(bounds.of(slice(y, 1, 0, 1)), 7);
  EXPECT_EQ(bounds.of(slice(y, 0, 0, 1)), 700);
}

TEST_F(CoreMl, TheBoundAfterANormIsReachedByTheWorstInput) {
  const Tensor row = Tensor::of<float>({3, -3, 1, -1}).reshaped({1, 4});
  Graph graph("worst");
  const Value x = graph.input("x", DType::f32, {1, 4});
  const Value ones = constant(Tensor::of<float>({1, 1, 1, 1}));
  const Value y = linear(layer_norm(x, ones, constant(Tensor::zeros(DType::f32, {4})), 0), constant(row));
  graph.output("y", y);
  EXPECT_NEAR(coreml::Bounds().of(y), engine_->compile(graph)->run({row})[0].values<float>()[0], 1e-5);
  EXPECT_EQ(coreml::Bounds().of(linear(x, constant(row))), INFINITY);
}

TEST_F(CoreMl, WhatItCannotExpressIsRefusedBeforeAnythingIsWritten) {
  const auto error_for = [&](const Shape& shape, const std::function<Value(const Value&)>& function) {
    Graph graph("odd");
    graph.output("y", function(graph.input("x", DType::f32, shape)));
    return error_of([&] { write(graph, Precision::fp16); });
  };
  EXPECT_THAT(error_for({Dim::named("T")}, relu), HasSubstr("needs fixed shapes"));
  EXPECT_THAT(error_for({1, 1, 1, 1, 1, 2}, relu), HasSubstr("at most five axes"));
  EXPECT_THAT(error_for({2}, [](const Value& x) { return less(x, 0); }), HasSubstr("floats or integers"));
  EXPECT_THAT(error_for({2}, [](const Value& x) { return cast(x, DType::i64) + 3e9; }), HasSubstr("32 bits"));
  const Value damaged = constant(Tensor::of<float>({1, NAN}).reshaped({1, 2}), "fc.weight");
  EXPECT_THAT(error_for({2}, [&](const Value& x) { return linear(x, damaged); }), HasSubstr("fc.weight holds a NaN"));
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(CoreMl, ALargeGraphRunsAndLeavesNothingInTheCache) {
  const ScopedVariable cache("VOXPORT_CACHE", (folder_ / "cache").string());
  Graph graph("large");
  const Value ones = table(4200, 4000, [](int64_t, int64_t) { return 1; });
  graph.output("y", linear(graph.input("x", DType::f32, {1, 4000}), ones));
  const auto session = engine_->load(write(graph, Precision::int8));
  EXPECT_TRUE(fs::is_empty(folder_ / "cache"));
  EXPECT_NEAR(session->run({make_tensor(ones).rows(0, 1)})[0].values<float>()[4199], 4000, 0.1);
}

TEST_F(CoreMl, ALongChainOfOperationsOnConstantsIsRefused) {
  const auto chain = [](int length) {
    coreml::Program program;
    for (const std::string type : {"fp16", "fp32"}) {
      program.operations.push_back({.type = "const", .attributes = {{"val", type}}, .result = {"to_" + type}});
    }
    program.operations.push_back({"const", {}, {{"val", scalar(3, DType::f32)}}, {"x0", DType::f32}});
    for (int i = 1; i <= length; ++i) {
      program.operations.push_back(
          {.type = "cast",
           .parameters = {{"x", {fmt("x{}", i - 1)}}, {"dtype", {i % 2 == 0 ? "to_fp32" : "to_fp16"}}},
           .result = {fmt("x{}", i), i % 2 == 0 ? DType::f32 : DType::f16}});
    }
    program.outputs = {program.operations.back().result};
    return make_tensor(coreml::interpret(program, "chain").outputs()[0].value);
  };
  EXPECT_EQ(chain(10).values<float>()[0], 3);
  EXPECT_THAT(error_of([&] { chain(1000); }), HasSubstr("in more than 100 steps"));
}

TEST_F(CoreMl, WeightsThatGitLeftBehindAreNamed) {
  const fs::path package = write(everything(), Precision::fp16);
  folder_.write(package / "Data/com.apple.CoreML/weights/weight.bin", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(error_of([&] { read_coreml(package); }), HasSubstr("weight.bin: it is a Git LFS pointer"));
}

// Whatever happens to the bytes, the result is a graph whose weights can be made, or an Error.
TEST_F(CoreMl, CorruptBytesNeverCrashTheReader) {
  const fs::path data = write(everything(), Precision::int8) / "Data" / "com.apple.CoreML";
  const std::array sound = {std::string(Bytes::map(data / "model.mlmodel").view()),
                            std::string(Bytes::map(data / "weights" / "weight.bin").view())};
  std::mt19937 random(5);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::array files = sound;
    std::string& victim = files[round % 4 == 0 ? 1 : 0];
    char& byte = victim[random() % victim.size()];
    byte = static_cast<char>(round % 2 == 0 ? random() : byte + 1);
    if (round % 50 == 0) victim.resize(random() % victim.size());
    try {
      const Graph graph = coreml::interpret(coreml::decode(files[0], coreml::WeightReader(Bytes(files[1]))), "corrupt");
      for (const Value& value : graph.values()) {
        if (value.as<op::Constant>() != nullptr) make_tensor(value);
      }
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace voxport
