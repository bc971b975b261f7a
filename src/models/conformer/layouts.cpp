#include "models/conformer/layouts.h"

#include "base/error.h"

namespace voxport::conformer {
namespace {

Frames encode_inputs(Graph& graph, const Network& network, const std::string& features, const std::string& lengths) {
  const Value x =
      graph.input(features, DType::f32, {Dim::named("N"), network.settings().front_end.mels(), Dim::named("T")});
  return network.encode({transpose(x), graph.input(lengths, DType::i64, {x.dim(0)})});
}

Graph sherpa_decoder(const Network& network) {
  Graph graph("decoder");
  const Dim batch = Dim::named("N");
  const Value tokens = graph.input("targets", DType::i32, {batch, 1});
  const Value lengths = graph.input("target_length", DType::i32, {batch});
  const std::array<std::string, 2> names = network.state_names();
  const RecurrentStep step = network.predict(squeeze(tokens, 1), state_inputs(graph, network, batch, names));
  graph.output("outputs", unsqueeze(step.output, 2));
  graph.output("prednet_lengths", lengths);
  for (const size_t i : {0, 1}) graph.output(names[i] + "_out", step.states[i]);
  return graph;
}

Graph tuned_joint(const Network& network) {
  Graph graph("joint");
  const Value f = graph.input("f", DType::f32, {Dim::named("N"), network.transducer().joint_width});
  graph.output("logits", network.joint(f, graph.input("g", DType::f32, f.shape())));
  return graph;
}

Layout with_tokens(std::vector<Graph> graphs, const Network& network) {
  return {std::move(graphs), {{"tokens.txt", network.settings().vocabulary.token_list()}}};
}

}  // namespace

Graph ctc_graph(const Network& network, const CtcNames& names) {
  Graph graph(names.graph);
  graph.output(names.log_probs,
               network.ctc_log_probs(encode_inputs(graph, network, names.features, names.lengths).values));
  return graph;
}

Graph encoder_graph(const Network& network, const EncoderNames& names) {
  Graph graph(names.graph);
  const Frames encoded = encode_inputs(graph, network, "audio_signal", "length");
  graph.output(names.encoded, transpose(encoded.values));
  graph.output(names.lengths, cast(encoded.lengths, names.length_type));
  return graph;
}

RecurrentStates state_inputs(Graph& graph, const Network& network, const Dim& batch,
                             const std::array<std::string, 2>& names) {
  const Shape shape = network.state_shape(batch);
  return {graph.input(names[0], DType::f32, shape), graph.input(names[1], DType::f32, shape)};
}

Graph joint_enc_graph(const Network& network, const Shape& encoded) {
  Graph graph("joint_enc");
  graph.output("f", network.joint_enc(transpose(graph.input("encoded", DType::f32, encoded))));
  return graph;
}

Graph decoder_graph(const Network& network, const Dim& batch) {
  Graph graph("decoder");
  const Value tokens = graph.input("token", DType::i32, {batch});
  const std::array<std::string, 2> names = network.state_names();
  const RecurrentStep step = network.predict(tokens, state_inputs(graph, network, batch, names));
  graph.output("g", network.joint_pred(step.output));
  for (const size_t i : {0, 1}) graph.output(names[i] + "_out", step.states[i]);
  return graph;
}

Value whole_joint(const Network& network, const Value& frame, const Value& predicted) {
  const Value logits = network.joint(network.joint_enc(squeeze(frame, 2)), network.joint_pred(predicted));
  return reshape(logits, {logits.dim(0), 1, 1, logits.dim(1)});
}

Graph whole_joint_graph(const Network& network, std::string name, const std::array<std::string, 3>& ports) {
  Graph graph(std::move(name));
  const Value frame = graph.input(ports[0], DType::f32, {Dim::named("N"), network.settings().encoder.width, 1});
  const Value predicted = graph.input(ports[1], DType::f32, frame.shape_with(1, network.transducer().width));
  graph.output(ports[2], whole_joint(network, frame, squeeze(predicted, 2)));
  return graph;
}

void require_plain_durations(const Network& network, std::string_view runtime) {
  const std::vector<int64_t>& durations = network.transducer().durations;
  for (int64_t i = 0; i < std::ssize(durations); ++i) {
    require(durations[i] == i,
            "its durations are [{}], but {} needs 0, 1, 2 and so on; transcribe can run the checkpoint itself",
            join(durations), runtime);
  }
}

Layout sherpa_layout(const Network& network) {
  if (network.head() == Head::ctc) return with_tokens({ctc_graph(network)}, network);
  require_plain_durations(network, "sherpa-onnx");
  return with_tokens({encoder_graph(network), sherpa_decoder(network),
                      whole_joint_graph(network, "joiner", {"encoder_outputs", "decoder_outputs", "outputs"})},
                     network);
}

Layout tuned_layout(const Network& network) {
  if (network.head() == Head::ctc) return sherpa_layout(network);
  const Shape encoded = {Dim::named("N"), network.settings().encoder.width, Dim::named("T")};
  return with_tokens({encoder_graph(network), joint_enc_graph(network, encoded), decoder_graph(network, encoded[0]),
                      tuned_joint(network)},
                     network);
}

std::string onnx_asr_vocabulary(const Vocabulary& vocabulary) {
  std::vector<std::string> pieces = vocabulary.pieces();
  for (std::string& piece : pieces) piece = replace_all(piece, " ", "\u2581");
  return Vocabulary(std::move(pieces)).token_list();
}

}  // namespace voxport::conformer
