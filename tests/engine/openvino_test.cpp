#include "engine/openvino/openvino.h"

#include <cmath>
#include <future>

#include "base/files/output.h"
#include "base/files/text_file.h"
#include "base/os/installation.h"
#include "base/version.h"
#include "engine/stream.h"
#include "formats/onnx/onnx.h"
#include "formats/openvino/openvino.h"
#include "graph/compound.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::AllOf;
using testing::Not;

const Dim kAnyBatch = Dim::named("N");
const Dim kAnyFrames = Dim::named("T");
constexpr int64_t kFeatures = 32;

class OpenVino : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_openvino()) GTEST_SKIP() << "built without OpenVINO";
  }

  static std::shared_ptr<Engine> open(EngineOptions options = {}) {
    options.name = "openvino";
    return Engine::open(options);
  }

  // Returns the .xml, in a new folder.
  fs::path write(const Graph& graph, WriteOptions options = {}) {
    const fs::path place = folder_ / fmt("{}", written_++);
    fs::create_directory(place);
    options.only_precision = true;
    Monitor silent;
    return place / openvino_format().write(graph, place, options, silent)[0];
  }

  size_t cached_models() const {
    size_t count = 0;
    for (const auto& entry : fs::recursive_directory_iterator(folder_ / "cache"))
      count += entry.path().extension() == ".blob" ? 1 : 0;
    return count;
  }

 private:
  TemporaryFolder folder_;
  ScopedVariable cache_{"VOXPORT_CACHE", (folder_ / "cache").string()};
  int written_ = 0;
};

Value weight(const Sizes& sizes, unsigned seed) {
  return constant(random_tensor(sizes, seed, 0.2F), fmt("layer{}.weight", seed));
}

Graph one_layer(unsigned seed = 1, Tolerance tolerance = {}) {
  Graph graph("layer");
  graph.output("y", linear(graph.input("x", DType::f32, {kAnyFrames, 256}), weight({48, 256}, seed), {}, tolerance));
  graph.metadata() = {{"purpose", "a \"test\" <of>\ntext"}, {"odd key", ""}};
  return graph;
}

Graph every_operation() {
  Graph graph("all");
  const Value x = graph.input("x", DType::f32, {kAnyBatch, kAnyFrames, kFeatures});
  const Value lengths = graph.input("lengths", DType::i64, {kAnyBatch});
  const Value shorter = slice(x, 1, 1, kAnyFrames / 2, 2);
  const Value ids = argmax(x);
  const std::vector<Value> results = {
      x,
      x,
      weight({3}, 9),
      range(kAnyFrames * 2 - 1, 1 - kAnyFrames),
      lengths / 2,
      ids,
      argmax(x * 0),
      abs(x) + cos(x) + erf(x) + exp(x) + relu(x) + sigmoid(x) + sin(x) + softplus(x) + tanh(x),
      log(square(x) + 1) - sqrt(maximum(x, 0.1)) / (minimum(x, -1)),
      where(logical_and(less(x, 1), less(-1, x)), x, 7),
      sum(x, 1) + mean(x, 1) + max(x, 1),
      softmax(x) + log_softmax(x),
      matmul(x, transpose(shorter)),
      concat({pad(x, 1, 2, 1), pad(x, 1, 1, 3, op::PadMode::reflect)}, 1),
      embedding(ids, weight({kFeatures, 5}, 1)),
      scatter(x, unsqueeze(lengths - 1, 1), slice(x, 1, 0, 1) * 2),
      gelu(silu(layer_norm(x, weight({kFeatures}, 2), weight({kFeatures}, 3), 1e-5F))),
      conv1d(x, weight({8, kFeatures, 3}, 4), weight({8}, 5), {.stride = 2, .pad_before = 2, .dilation = 2}),
      conv1d(x, weight({kFeatures, 1, 3}, 6), {}, {.pad_before = 1, .pad_after = 1}, kFeatures),
      conv(unsqueeze(x, 1), weight({4, 1, 3, 3}, 7), weight({4}, 8), {{.stride = 2}, {.pad_after = 1}}),
      attention(x, x, x, {.heads = 4, .scale = 0.1F}),
      attention(x, x, x, {.heads = 2, .key_lengths = lengths, .bias = unsqueeze(matmul(x, transpose(x)), 1) * 0.1}),
      attention(shorter, slice(x, 2, 0, 16), slice(x, 2, 16, 16),
                {.heads = 4, .kv_heads = 2, .causal = true, .window = 3}),
  };
  for (const Value& result : results) graph.output(fmt("y{}", graph.outputs().size()), result);
  return graph;
}

void expect_same(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_EQ(actual[i].dtype(), expected[i].dtype()) << "output " << i;
    if (actual[i].bytes() == expected[i].bytes()) continue;
    EXPECT_LT(relative_difference(actual[i].to(DType::f32), expected[i].to(DType::f32)), 1e-5) << "output " << i;
  }
}

TEST_F(OpenVino, RefusesTheModuleOfAnotherRelease) {
  const std::string own = std::string(version()) + '\0';
  const TemporaryFolder folder;
  const fs::path module = folder / "libvoxport_openvino.so";
  write_file(module, replace_all(Bytes::map(installed_file("libvoxport_openvino.so").value()).view(), own,
                                 "9" + own.substr(1)));
  const ScopedVariable named("VOXPORT_OPENVINO", module.string());
  EXPECT_THAT(error_of([] { open(); }), HasSubstr("another release of voxport"));
}

TEST_F(OpenVino, EveryOperationMatchesOnnxRuntime) {
  const Graph graph = every_operation();
  const std::unique_ptr<Session> reference = Engine::open()->load_bytes(onnx_bytes(graph, {.fused = false}));
  const std::unique_ptr<Session> session = open()->load(write(graph));
  const std::unique_ptr<Session> fixed = open({.properties = {{"static_shapes", "yes"}}})->load(write(graph));
  EXPECT_EQ(session->outputs()[1].name, "y1");
  for (const int64_t frames : {9, 6, 9}) {
    const std::vector inputs = {random_tensor({2, frames, kFeatures}, 1), Tensor::of(std::vector<int64_t>{5, 3})};
    expect_same(session->run(inputs), reference->run(inputs));
    expect_same(fixed->run(inputs), reference->run(inputs));
  }
  EXPECT_EQ(cached_models(), 3);
}

TEST_F(OpenVino, ThreadsShareASession) {
  const std::unique_ptr<Session> session = open()->compile(one_layer());
  const std::unique_ptr<Session> reference = Engine::open()->compile(one_layer());
  const auto work = [&](unsigned seed) {
    for (int i = 0; i < 300; ++i) {
      const Tensor x = random_tensor({1 + ((i + seed) % 5), 256}, seed);
      expect_same(session->run({x}), reference->run({x}));
    }
  };
  auto second = std::async(std::launch::async, work, 1);
  auto third = std::async(std::launch::async, work, 2);
  work(3);
  second.get();
  third.get();
}

TEST_F(OpenVino, NoiseIsUniformAndNewInEachRunOnBothEngines) {
  Graph graph("noise");
  const Value x = graph.input("x", DType::f32, {kAnyFrames});
  graph.output("first", uniform({4000}, 1));
  graph.output("second", uniform({4000}, 2));
  graph.output("third", uniform(x.shape(), 3) + x);
  for (const std::shared_ptr<Engine>& engine : {Engine::open(), open()}) {
    const std::unique_ptr<Session> session = engine->compile(graph);
    const std::vector<Tensor> draws = session->run({Tensor::zeros(DType::f32, {4000})});
    EXPECT_NE(draws[0].bytes(), draws[1].bytes());
    EXPECT_NE(draws[0].bytes(), session->run({draws[0]})[0].bytes());
    for (const Tensor& draw : draws) {
      EXPECT_THAT(draw.values<float>(), testing::Each(AllOf(testing::Ge(0), testing::Lt(1))));
      EXPECT_NEAR(std::ranges::count_if(draw.values<float>(), [](float value) { return value < 0.25F; }), 1000, 120);
    }
  }
}

// Every kind of state, and a memory that is computed once.
Graph decoder() {
  Graph graph("decoder");
  const Value x = graph.input("x", DType::f32, {kAnyBatch, kAnyFrames, kFeatures});
  const Value memory = graph.input("memory", DType::f32, {kAnyBatch, Dim::named("L"), kFeatures});
  const Value lengths = graph.input("lengths", DType::i64, {kAnyBatch});
  const Value keys = graph.input("keys", DType::f32, {kAnyBatch, Dim::named("capacity"), kFeatures / 2});
  const Value values = graph.input("values", DType::f32, keys.shape());
  const Value total = graph.input("total", DType::f32, {1, kAnyBatch, kFeatures});
  const Value fixed = graph.input("fixed", DType::f32, {kAnyBatch, 3, kFeatures});
  const Value positions = unsqueeze(lengths, 1) + range(kAnyFrames);
  const Value next_keys = scatter(keys, positions, linear(x, weight({kFeatures / 2, kFeatures}, 1)));
  const Value next_values = scatter(values, positions, linear(x, weight({kFeatures / 2, kFeatures}, 2)));
  const Value heard =
      attention(x, next_keys, next_values,
                {.heads = 4, .kv_heads = 2, .key_lengths = lengths + range(1, kAnyFrames), .causal = true});
  const Value kept = once(linear(memory, weight({kFeatures, kFeatures}, 3)));
  graph.output("y", heard + attention(heard, kept, kept, {.heads = 2}) + transpose(total, {1, 0, 2}) +
                        attention(x, fixed, fixed, {.heads = 2}));
  graph.output("positions", positions);
  graph.state(State::Kind::lengths, lengths);
  graph.state(State::Kind::appended, keys, {"next_keys", next_keys});
  graph.state(State::Kind::appended, values, {"next_values", next_values});
  graph.state(State::Kind::carried, total, {"next_total", total + transpose(mean(x, 1), {1, 0, 2})}, /*row_axis=*/1);
  graph.state(State::Kind::set_once, fixed);
  return graph;
}

// What a stream gives as rows are reordered, dropped and repeated, and after a reset.
std::vector<Tensor> decode(const Session& session) {
  Stream stream(session, Stream::declared_states(session), 3);
  for (const int row : {0, 1, 2}) stream.set(row, {random_tensor({1, 3, kFeatures}, row)});
  Tensor memory = random_tensor({3, 5, kFeatures}, 7);
  std::vector<Tensor> results;
  const auto step = [&](int64_t count) {
    for (Tensor& output : stream.run({random_tensor({stream.rows(), count, kFeatures}, results.size()), memory}, count))
      results.push_back(std::move(output));
  };
  const auto select = [&](const std::vector<int64_t>& rows) {
    stream.select_rows(rows);
    memory = take_rows(memory, 0, rows);
  };
  select({2, 0, 1});
  for (const int64_t count : {3, 1, 1}) step(count);
  select({1, 2, 0});
  step(1);
  select({0, 2});
  select({1, 0});
  step(2);
  select({1, 1, 0, 1});
  for (int i = 0; i < 70; ++i) step(1);
  stream.reset();
  memory = random_tensor({4, 8, kFeatures}, 8);
  for (const int64_t count : {2, 1}) step(count);
  return results;
}

TEST_F(OpenVino, AStreamHidesWhetherStatesAreVariables) {
  const std::vector<Tensor> expected = decode(*Engine::open()->compile(decoder()));
  const fs::path file = write(decoder());
  EXPECT_THAT(read_text(file), AllOf(HasSubstr("\"beam_idx\""), HasSubstr("\"?,2,?,8\""), Not(HasSubstr("ScatterND"))));
  const std::unique_ptr<Session> session = open()->load(file);
  expect_same(decode(*session), expected);
  auto beside = std::async(std::launch::async, [&] { return decode(*session); });
  expect_same(decode(*session), expected);
  expect_same(beside.get(), expected);

  Monitor silent;
  const fs::path onnx = fs::path(file).replace_extension(".onnx");
  write_onnx(decoder(), onnx, {}, silent);
  expect_same(decode(*open()->load(onnx)), expected);
}

TEST_F(OpenVino, StreamsThatTakeTurnsLeaveEachOtherAlone) {
  const auto take_turns = [](const Session& session) {
    std::array streams = {Stream(session, Stream::declared_states(session), 1),
                          Stream(session, Stream::declared_states(session), 1)};
    std::vector<Tensor> results;
    for (int64_t round = 0; round < 8; ++round) {
      for (int turn = 0; turn < 2; ++turn) {
        Stream& stream = streams.at(turn);
        stream.reset();
        stream.set(0, {random_tensor({1, 3, kFeatures}, turn)});
        const Tensor memory = random_tensor({1, 5 + (3 * ((round / 2 + turn) % 3)), kFeatures}, round);
        results.push_back(stream.run({random_tensor({1, 2, kFeatures}, turn), memory}, 2)[0]);
      }
    }
    return results;
  };
  expect_same(take_turns(*open()->compile(decoder())), take_turns(*Engine::open()->compile(decoder())));
}

TEST_F(OpenVino, ASessionTakesAndGivesStatesThatAreVariables) {
  const std::unique_ptr<Session> session = open()->compile(decoder());
  std::vector inputs = {random_tensor({2, 2, kFeatures}, 1),     random_tensor({2, 5, kFeatures}, 2),
                        Tensor::of(std::vector<int64_t>{3, 3}),  random_tensor({2, 9, kFeatures / 2}, 3),
                        random_tensor({2, 9, kFeatures / 2}, 4), random_tensor({1, 2, kFeatures}, 5),
                        random_tensor({2, 3, kFeatures}, 6)};
  const std::vector<Tensor> expected = Engine::open()->compile(decoder())->run(inputs);
  expect_same(session->run(inputs), expected);
  expect_same(session->run(inputs), expected);
  inputs[2] = Tensor::of(std::vector<int64_t>{3, 4});
  EXPECT_THAT(error_of([&] { session->run(inputs); }), HasSubstr("equally long"));
}

TEST_F(OpenVino, EachPrecisionIsSmallerAndStaysClose) {
  const Tensor x = random_tensor({7, 256}, 3);
  const fs::path floats = write(one_layer());
  const Tensor exact = open()->load(floats)->run({x})[0];
  const auto weights = [](fs::path file) { return std::string(Bytes::map(file.replace_extension(".bin")).view()); };
  EXPECT_EQ(weights(floats), make_tensor(weight({48, 256}, 1)).bytes());

  struct Case {
    Precision precision;
    std::optional<int64_t> group_size;
    double bar;
    double bytes_per_weight;
  };
  for (const Case& each : {Case{Precision::fp16, {}, 1e-3, 2}, Case{Precision::int8, {}, 0.02, 1.03},
                           Case{Precision::int4, {}, 0.15, 0.55}, Case{Precision::int4, 32, 0.12, 0.65}}) {
    const fs::path file = write(one_layer(), {.precision = each.precision, .group_size = each.group_size});
    EXPECT_EQ(read_ir_facts(file).precision, each.precision);
    EXPECT_NEAR(static_cast<double>(weights(file).size()) / (48 * 256), each.bytes_per_weight, 0.02);
    const Tensor y = open()->load(file)->run({x})[0];
    EXPECT_GT(relative_difference(y, exact), each.bar / 20) << name_of(each.precision);
    EXPECT_LT(relative_difference(y, exact), each.bar) << name_of(each.precision);
    EXPECT_EQ(open({.group_size = each.group_size})->load_compressed(floats, each.precision)->run({x})[0].bytes(),
              y.bytes());
  }
}

TEST_F(OpenVino, ALayerKeepsItsToleranceInTheFile) {
  for (const Precision lowest : {Precision::fp32, Precision::fp16, Precision::int8}) {
    const fs::path file = write(one_layer(1, {.lowest = lowest}));
    EXPECT_EQ(compressed_ir_bytes(file, {.precision = Precision::int4}).facts.precision, lowest);
  }
}

TEST_F(OpenVino, LoadingAndCompilingAreSeparateSteps) {
  const Tensor x = random_tensor({7, 256}, 3);
  const Tensor expected = Engine::open()->compile(one_layer())->run({x})[0];
  fs::create_directories(write(one_layer()).parent_path().parent_path() / "cache");

  const std::shared_ptr<Engine> lazy = open({.compilation = Compilation::later});
  const std::unique_ptr<Session> session = lazy->load(write(one_layer()));
  EXPECT_EQ(session->metadata(), one_layer().metadata());
  EXPECT_THAT(session->inputs()[0].sizes, ElementsAre(-1, 256));
  EXPECT_EQ(cached_models(), 0);
  lazy->compile_sessions();
  EXPECT_EQ(cached_models(), 1);

  // Only a graph that was kept can be compiled again once its files are gone.
  for (const Compilation compilation : {Compilation::now, Compilation::from_files}) {
    const std::shared_ptr<Engine> engine = open({.compilation = compilation});
    const fs::path file = write(one_layer());
    const std::unique_ptr<Session> loaded = engine->load(file);
    engine->release_sessions();
    expect_same(loaded->run({x}), {expected});
    fs::remove_all(file.parent_path());
    expect_same(loaded->run({x}), {expected});
    engine->release_sessions();
    if (compilation == Compilation::now) {
      expect_same(loaded->run({x}), {expected});
    } else {
      EXPECT_THAT(error_of([&] { loaded->run({x}); }), HasSubstr("layer.xml"));
    }
  }
}

TEST_F(OpenVino, TheCacheFollowsTheFiles) {
  const Tensor x = random_tensor({7, 256}, 3);
  const fs::path file = write(one_layer(1));
  const Tensor first = open()->load(file)->run({x})[0];
  EXPECT_EQ(open()->load(file)->run({x})[0].bytes(), first.bytes());

  // Other weights behind the same .xml.
  const fs::path other = write(one_layer(2));
  fs::rename(fs::path(other).replace_extension(".bin"), fs::path(file).replace_extension(".bin"));
  expect_same(open()->load(file)->run({x}), Engine::open()->compile(one_layer(2))->run({x}));
  EXPECT_EQ(cached_models(), 1);
  fs::remove(file);
  open()->load(write(one_layer()));
  EXPECT_EQ(cached_models(), 1);

  const ScopedVariable unusable("VOXPORT_CACHE", (other / "below a file").string());
  EXPECT_EQ(open()->load(write(one_layer(1)))->run({x})[0].bytes(), first.bytes());
}

TEST_F(OpenVino, DamagedFilesAreNamed) {
  const fs::path file = write(one_layer());
  const fs::path bin = fs::path(file).replace_extension(".bin");
  const std::string xml = read_text(file);
  const auto error_with = [&](const std::string& text) {
    write_file(file, text);
    return error_of([&] { open()->load(file); });
  };
  EXPECT_THAT(error_with(xml.substr(0, xml.size() / 2)), HasSubstr("layer.xml is truncated or corrupt"));
  EXPECT_THAT(error_with("<html/>"), HasSubstr("not an OpenVINO model"));
  EXPECT_THAT(error_with(replace_all(xml, "from-layer=\"1\"", "from-layer=\"77\"")), HasSubstr("lacks an end"));
  EXPECT_THAT(error_with(replace_all(xml, "48,256", "48,256000000")), HasSubstr("has the shape"));
  EXPECT_THAT(error_with(replace_all(xml, "\"MatMul\"", "\"Unheard\"")),
              AllOf(HasSubstr("layer.xml"), HasSubstr("Unheard"), Not(HasSubstr(".cpp"))));
  fs::resize_file(bin, 1000);
  EXPECT_THAT(error_with(xml), AllOf(HasSubstr("layer.bin"), HasSubstr("only 1000")));
  fs::remove(bin);
  EXPECT_THAT(error_with(xml), HasSubstr("layer.bin is missing"));
}

}  // namespace
}  // namespace voxport
