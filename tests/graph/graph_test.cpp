#include "graph/graph.h"

#include <cmath>
#include <random>

#include "graph/compound.h"
#include "graph/quantize.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::AllOf;

const Dim kFrames = Dim::named("T");

TEST(Dim, EqualSizesCompareEqual) {
  const op::Window halving{.stride = 2, .pad_before = 1, .pad_after = 1};
  EXPECT_EQ(halving.positions(halving.positions(kFrames, 3), 3), (kFrames + 3) / 4);
  EXPECT_EQ((kFrames * 6 + 2) / 4, (kFrames * 3 + 1) / 2);
  EXPECT_EQ(kFrames * (kFrames * 2 - 1) + kFrames, kFrames * kFrames * 2);
  EXPECT_EQ((kFrames * 2 - 1).text(), "2*T-1");
  EXPECT_EQ((kFrames - kFrames + 5).fixed(), 5);
}

TEST(Dim, RandomExpressionsEvaluateAsIntegersDo) {
  std::mt19937 random(7);
  const auto draw = [&](int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(random); };
  for (int round = 0; round < 2000; ++round) {
    const std::map<std::string, int64_t> axes = {{"T", draw(0, 500)}, {"N", draw(0, 9)}};
    Dim dim = kFrames;
    int64_t number = axes.at("T");
    for (int step = 0; step < 6; ++step) {
      const int64_t factor = draw(1, 3);
      const int64_t shift = draw(-20, 20);
      const int64_t rows = draw(0, 1);
      const int64_t divisor = draw(1, 6);
      dim = (dim * factor + Dim::named("N") * rows + shift) / divisor;
      number = std::lrint(std::floor(static_cast<double>((number * factor) + (axes.at("N") * rows) + shift) / divisor));
      ASSERT_EQ(dim.evaluate(axes), number) << dim.text();
    }
  }
}

TEST(Ops, AWrongShapeFailsAtOnceAndNamesTheTensor) {
  const Value x = input("x", DType::f32, {1, kFrames, 8});
  const Value weight = constant(random_tensor({4, 6}, 1), "block.fc.weight");
  EXPECT_THAT(error_of([&] { linear(x, weight); }),
              AllOf(HasSubstr("x f32 [1, T, 8]"), HasSubstr("block.fc.weight f32 [4, 6]")));
  EXPECT_THAT(error_of([&] { x + pad(x, 1, 0, 1); }), HasSubstr("[1, T+1, 8]"));
  EXPECT_THAT(error_of([&] { reshape(x, {kFrames, 9}); }), HasSubstr("cannot reshape"));
  EXPECT_THAT(error_of([&] { slice(x, 1, 1, kFrames); }), HasSubstr("do not lie"));
  EXPECT_THAT(error_of([&] { split(x, 2, 3); }), HasSubstr("evenly"));
}

TEST(Constants, AreNotMadeUntilTheyAreWritten) {
  int made = 0;
  const Value weight = constant(DType::f32, {2, 3}, [&] {
    ++made;
    return Tensor::of(std::vector<float>{1, 2, 3, 4, 5, 6}).reshaped({2, 3});
  });
  const Value joined = transpose(concat({weight, weight}, 0));
  quantize_weight(joined, Precision::int8);
  EXPECT_EQ(made, 0);
  const Tensor tensor = make_tensor(joined);
  EXPECT_THAT(tensor.row(1).values<float>(), ElementsAre(2, 5, 2, 5));
}

TEST(Compound, EachDefinitionHasItsOperationsShapeAndWrongInputsFail) {
  const Dim batch = Dim::named("batch");
  const Dim frames = Dim::named("frames");
  const Value x = input("x", DType::f32, {batch, frames, 6});
  const Value mask = input("mask", DType::f32, {batch, frames, 1});
  const Value counts = input("counts", DType::f32, {batch, 1, 1});
  const Value gain = input("gain", DType::f32, {6});
  const Value extended = prepend_past(input("past", DType::f32, {batch, 3, 6}), x);
  for (const Value& value :
       {instance_norm(x, mask, counts, gain, gain, 1e-5F), instance_norm(x, mask, counts, {}, {}, 1e-5F),
        leaky_relu(x, 0.1), snake(x, gain, gain), glu(x), swiglu(x), mask_frames(x, mask), extended,
        next_past(extended), range_from(input("first", DType::i64, {1}), 4),
        relative_shift(input("s", DType::f32, {1, 2, frames, frames * 2})),
        gather_rows(input("table", DType::f32, {frames, 6}), input("indices", DType::i64, {batch, 9}))}) {
    EXPECT_EQ(to_string(definition_of(value).shape()), to_string(value.shape()));
  }
  EXPECT_THAT(error_of([&] { instance_norm(x, counts, counts, gain, gain, 0); }),
              HasSubstr("mask and counts do not fit"));
  EXPECT_THAT(error_of([&] { leaky_relu(x, 2); }), HasSubstr("slope from 0 to 1"));
  EXPECT_THAT(error_of([&] { snake(mask, gain, gain); }), HasSubstr("Snake's weights do not fit"));
  EXPECT_THAT(error_of([&] { glu(mask); }), HasSubstr("does not split evenly"));
  EXPECT_THAT(error_of([&] { mask_frames(mask, x); }), HasSubstr("the mask does not fit"));
  EXPECT_THAT(error_of([&] { next_past(x); }), HasSubstr("frames that have a past"));
  EXPECT_THAT(error_of([&] { relative_shift(x); }), HasSubstr("scores by distance"));
}

TEST(Graph, AVeryDeepOneNeedsNoDeepStack) {
  Graph graph("deep");
  Value x = graph.input("x", DType::f32, {});
  for (int i = 0; i < 100'000; ++i) x = relu(x);
  graph.output("y", std::exchange(x, {}));
  EXPECT_EQ(graph.values().size(), 100'001);
}

TEST(Quantize, Int8CannotSaturateAndErrsByHalfAStep) {
  for (const int64_t width : {1, 31, 32, 77}) {
    const Tensor weight = random_tensor({5, width}, width);
    std::ranges::fill(weight.row(3).values<float>(), 0);
    const Value stored = quantize_weight(constant(weight, "w"), Precision::int8);
    const Tensor scales = make_tensor(stored.input(1));
    const Tensor bytes = make_tensor(stored.input(0));
    for (int64_t i = 0; i < weight.count(); ++i) {
      const float step = scales.values<float>()[i / width];
      const int level = bytes.to(DType::i32).values<int32_t>()[i];
      ASSERT_LE(2 * 255 * std::abs(level), INT16_MAX);
      ASSERT_LE(std::fabs((static_cast<float>(level) * step) - weight.values<float>()[i]), step * 0.5001F);
    }
  }
}

TEST(Quantize, RefusesWeightsThatItWouldRuin) {
  const auto error = [](float value, Precision precision) {
    const Value weight = constant(Tensor::of(std::vector<float>{1, value}).reshaped({1, 2}), "fc.weight");
    return error_of([&] { make_tensor(quantize_weight(weight, precision).input(0)); });
  };
  EXPECT_THAT(error(NAN, Precision::int8), HasSubstr("fc.weight holds a NaN"));
  EXPECT_THAT(error(-INFINITY, Precision::uint8), HasSubstr("fc.weight holds a NaN"));
  EXPECT_THAT(error(70000, Precision::fp16), HasSubstr("fp16 cannot hold"));
}

TEST(Quantize, HonoursEachLayersToleranceAndKeepsTiedWeightsTied) {
  Graph graph("model");
  const Value x = graph.input("x", DType::f32, {1, 4});
  const Value weight = constant(random_tensor({4, 4}, 1), "w");
  graph.output("tied", linear(linear(x, weight), weight));
  graph.output("half", linear(x, weight, {}, {.lowest = Precision::fp16}));
  graph.output("exact", linear(x, weight, {}, kExact));
  const std::vector<Graph::Output> outputs = quantize(graph, Precision::int8).outputs();
  EXPECT_EQ(outputs[0].value.input(1).input(0).dtype(), DType::i8);
  EXPECT_TRUE(outputs[0].value.input(1) == outputs[0].value.input(0).input(1));
  EXPECT_EQ(outputs[1].value.input(1).input(0).dtype(), DType::f16);
  EXPECT_TRUE(outputs[2].value.input(1) == weight);
}

}  // namespace
}  // namespace voxport
