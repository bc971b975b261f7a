#include "models/conformer/window_layout.h"

#include "models/common/preprocessor.h"
#include "models/conformer/layouts.h"

namespace voxport::conformer {
namespace {

const Shape& first_output(const Graph& graph) { return graph.outputs().at(0).value.shape(); }

Graph encoder(const Network& network, const Shape& features) {
  const bool ctc = network.head() == Head::ctc;
  Graph graph(ctc ? "model" : "encoder");
  const Value x = graph.input("features", DType::f32, features);
  const Frames encoded = network.encode({transpose(x), graph.input("feature_length", DType::i32, {1})});
  graph.output(ctc ? "logprobs" : "encoded", ctc ? network.ctc_log_probs(encoded.values) : transpose(encoded.values));
  graph.output("encoded_length", cast(encoded.lengths, DType::i32));
  return graph;
}

Graph choosing_joint(const Network& network) {
  Graph graph("joint");
  const Value f = graph.input("f", DType::f32, {1, network.transducer().joint_width});
  const Value logits = network.joint(f, graph.input("g", DType::f32, f.shape()));
  const auto best = [&](const Dim& first, const Dim& count) {
    return cast(argmax(slice(logits, 1, first, count)), DType::i32);
  };
  const int64_t tokens = network.settings().vocabulary.size();
  graph.output("token_id", best(0, tokens));
  if (network.settings().is_tdt()) graph.output("duration_id", best(tokens, logits.dim(1) - tokens));
  return graph;
}

}  // namespace

Layout window_layout(const Network& network, int64_t window) {
  const Graph front_end = window_preprocessor(window, [&](const Value& audio, const Value& length) {
    return encoder_input(audio, length, network.settings().front_end);
  });
  std::vector<Graph> graphs = {encoder(network, first_output(front_end))};
  if (network.head() == Head::transducer) {
    graphs.insert(graphs.end(), {joint_enc_graph(network, first_output(graphs[0])), decoder_graph(network, 1),
                                 choosing_joint(network)});
  }
  for (Graph& graph : std::span(graphs).subspan(1)) graph.keep_fp32();
  graphs.push_back(front_end);
  return {std::move(graphs), {{"tokens.txt", network.settings().vocabulary.token_list()}}};
}

}  // namespace voxport::conformer
