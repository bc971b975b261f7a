#include "fuzz/graphs.h"

#include "convert/export/export.h"
#include "formats/common.h"
#include "graph/compound.h"
#include "support/support.h"

namespace voxport::fuzz {
namespace {

Value weight(const Sizes& sizes, unsigned seed) { return constant(random_tensor(sizes, seed), fmt("w{}.bias", seed)); }

Value norm(const Value& x) { return layer_norm(x, weight({16}, 1), weight({16}, 2), 1e-5F); }

Graph graph_of(const std::string& name, Value (*function)(const Value&)) {
  Graph graph(name);
  graph.metadata()["model_type"] = "wav2vec2-ctc";
  graph.output("y", function(graph.input("x", DType::f32, {1, 4, 16})));
  return graph;
}

Graph decoder() {
  Graph graph("decoder");
  const Value x = graph.input("x", DType::f32, {1, 1, 4});
  const Value lengths = graph.input("lengths", DType::i64, {1});
  const Value total = graph.input("total", DType::f32, {1, 1, 4});
  const Value cache = scatter(graph.input("cache", DType::f32, {1, 3, 4}), unsqueeze(lengths, 1), x);
  graph.output("y", attention(x, cache, cache, {.heads = 2, .key_lengths = lengths + 1}));
  graph.state(State::Kind::carried, total, {"next_total", total + x});
  return graph;
}

}  // namespace

std::vector<Graph> small_graphs() {
  using X = const Value&;
  return {
      graph_of("linear", [](X x) { return gelu(linear(norm(x), weight({2, 16}, 3), weight({2}, 4))); }),
      graph_of("conv", [](X x) { return silu(conv1d(norm(x), weight({2, 8, 3}, 5), {}, {2, 1, 2, 1}, 2)); }),
      graph_of("functions", [](X x) { return softplus(x) + (tanh(x) * erf(x)) - (sqrt(abs(x)) / exp(sin(x))); }),
      graph_of("more", [](X x) { return log(maximum(square(cos(x)), minimum(relu(x), sigmoid(x)))); }),
      graph_of("reduced", [](X x) { return concat({sum(x, 1), mean(x, 1), max(softmax(x), 1)}, 1); }),
      graph_of("moved", [](X x) { return transpose(pad(slice(x, 2, 1, 3, 2), 1, 2, 1, op::PadMode::reflect)); }),
      graph_of("rows", [](X x) { return embedding(argmax(x) / 4, weight({4, 3}, 6)); }),
      decoder(),
  };
}

Files fresh_export(const std::string& format, Precision precision) {
  const TemporaryFolder folder;
  ExportOptions options{.format = format, .precisions = {precision}, .verify = false};
  if (format == "coreml") options.window_seconds = 1;
  Monitor silent;
  export_model({.path = source_path("tests/fixtures/wav2vec2-group/checkpoint")}, folder.path(), options, silent);
  return read_folder(folder.path());
}

bool make_constants(const std::vector<Value>& values) {
  bool all = true;
  for (const Value& value : values) {
    if (value.as<op::Constant>() == nullptr) continue;
    if (byte_size(value) > 4'000'000) {
      all = false;
    } else {
      make_tensor(value);
    }
  }
  return all;
}

}  // namespace voxport::fuzz
