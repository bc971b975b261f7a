#include "models/common/preprocessor.h"

#include "models/common/window.h"

namespace voxport {
namespace {

constexpr const char* kName = "preprocessor";

void add_outputs(Graph& graph, const Frames& features, DType length_type) {
  graph.output("features", features.values);
  graph.output("feature_length", cast(features.lengths, length_type));
}

}  // namespace

Graph window_preprocessor(int64_t window, const MakeFeatures& make) {
  Graph graph(kName);
  const auto [audio, length] = window_inputs(graph, window);
  add_outputs(graph, make(audio, length), DType::i32);
  graph.keep_fp32();
  return graph;
}

std::unique_ptr<Session> load_preprocessor(const GraphSource& graphs, const MakeFeatures& make) {
  if (graphs.has_graph(kName)) return graphs.load(kName);
  Graph graph(kName);
  const Value audio = graph.input("audio", DType::f32, {Dim::named("N"), Dim::named("S")});
  add_outputs(graph, make(audio, graph.input("audio_length", DType::i64, {audio.dim(0)})), DType::i64);
  return graphs.engine().compile(graph);
}

}  // namespace voxport
