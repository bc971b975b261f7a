// What a schema refuses, from a rule and from a file.
#include "fusion/common/schema.h"

#include <set>

#include "engine/engine.h"
#include "formats/onnx/onnx.h"
#include "fusion/fusion.h"
#include "support/support.h"

namespace voxport::fusion {
namespace {

Schema example_schema() {
  return {.name = "Example",
          .inputs = {required_input("x"), optional_input("bias"), optional_input("ids", DType::i64)},
          .attributes = {integer_attribute("width", 1), list_attribute("offsets", 2)}};
}

TEST(Schema, PlacesInputsByName) {
  const Value x = input("x", DType::f32, {3});
  const Value ids = input("ids", DType::i64, {3});
  const Value node = example_schema().node({{"ids", ids}, {"x", x}}, {{"width", 3}, {"offsets", Sizes{0, 1}}}, {3});
  EXPECT_TRUE(node.inputs() == (std::vector{x, Value(), ids}));
}

TEST(Schema, RefusesANodeThatDoesNotFitIt) {
  const Value x = input("x", DType::f32, {3});
  const auto error = [](const Schema::NamedValues& inputs, const op::Foreign::Attributes& attributes) {
    return error_of([&] { example_schema().node(inputs, attributes, {3}); });
  };
  const op::Foreign::Attributes sound = {{"width", 3}, {"offsets", Sizes{0, 1}}};
  EXPECT_THAT(error({{"bias", x}}, sound), HasSubstr("Example needs its input x"));
  EXPECT_THAT(error({{"x", x}, {"gain", x}}, sound), HasSubstr("Example has no input gain"));
  EXPECT_THAT(error({{"x", x}, {"ids", x}}, sound), HasSubstr("takes i64 as its input ids"));
  EXPECT_THAT(error({{"x", x}}, {sound[0]}), HasSubstr("no attribute offsets"));
  EXPECT_THAT(error({{"x", x}}, {sound[0], sound[1], {"depth", 1}}), HasSubstr("expected 2 attributes, found 3"));
  EXPECT_THAT(error({{"x", x}}, {{"width", 0}, sound[1]}), HasSubstr("width to be from 1"));
  EXPECT_THAT(error({{"x", x}}, {{"width", 1.5F}, sound[1]}), HasSubstr("width has the wrong type"));
  EXPECT_THAT(error({{"x", x}}, {sound[0], {"offsets", Sizes{0}}}), HasSubstr("expected 2 numbers in offsets"));
}

TEST(Schema, AFileWithAnAttributeOutOfRangeDoesNotLoad) {
  const auto error = [](const Sizes& window) {
    Graph graph("damaged");
    const Value x = graph.input("x", DType::f32, {1, 4, 2});
    const op::Foreign op{kDomain, "Depthwise", {{"window", window}, {"channels", 2}, {"offset", 0}}};
    graph.output("y", Value(op, {x, constant(random_tensor({1, 2}, 1))}, DType::f32, x.shape()));
    return error_of([&] { Engine::open()->load_bytes(onnx_bytes(graph)); });
  };
  EXPECT_THAT(error({1, 1, 1, -1, 0}), HasSubstr("expected window to be from 0"));
  EXPECT_THAT(error({1, 1, 1}), HasSubstr("expected 5 numbers in window, found 3"));
  EXPECT_THAT(error({1, 0, 1, 0, 0}), HasSubstr("needs taps and a stride"));
}

TEST(Schema, EveryOperatorHasItsOwnNameAndDistinctInputs) {
  std::set<std::string_view> names;
  for (const Operator& op : operators()) {
    for (const Schema& schema : op.schemas) {
      EXPECT_TRUE(names.insert(schema.name).second) << schema.name;
      for (size_t i = 0; i < schema.inputs.size(); ++i) EXPECT_EQ(schema.position(schema.inputs[i].name), i);
    }
  }
}

}  // namespace
}  // namespace voxport::fusion
