#include "models/kokoro/layouts.h"

#include "models/kokoro/generator.h"
#include "models/kokoro/network.h"
#include "nn/alignment.h"

namespace voxport::kokoro {
namespace {

Dim tokens() { return Dim::named("tokens"); }
Dim frames() { return Dim::named("frames"); }

Value ids_input(Graph& graph) { return graph.input("input_ids", DType::i64, {1, tokens()}); }
Value style_input(Graph& graph) { return graph.input("style", DType::f32, {1, kStyleSize}); }

// Adds an input for each token, and the one that spreads it over the frames.
Value frames_input(Graph& graph, const std::string& name, const Value& like) {
  const Value by_token = graph.input(name, DType::f32, like.shape());
  return gather(by_token, 1, graph.input("frame_tokens", DType::i64, {frames()}));
}

}  // namespace

std::vector<Graph> split_graphs(const Weights& w, const Settings& c) {
  Graph encoder("encoder");
  const Value ids = ids_input(encoder);
  const EncodedText text = encode_text(ids, style_input(encoder), w, c);
  encoder.output("durations", text.durations);
  encoder.output("prosody", text.prosody);
  encoder.output("content", text.content);

  Graph predictor("contours");
  const Value prosody = frames_input(predictor, "prosody", text.prosody);
  const Contours contours = predict_contours(prosody, style_input(predictor), w, c);
  predictor.output("pitch", contours.pitch);
  predictor.output("energy", contours.energy);

  Graph source("source");
  source.output("source", harmonic_source(source.input("pitch", DType::f32, {1, Dim::named("points"), 1}), w, c));

  Graph decoder("decoder");
  const Value content = frames_input(decoder, "content", text.content);
  const Contours given{decoder.input("pitch", DType::f32, contours.pitch.shape()),
                       decoder.input("energy", DType::f32, contours.energy.shape())};
  const Value harmonics = decoder.input("source", DType::f32, harmonic_source(given.pitch, w, c).shape());
  decoder.output("waveform", decode(content, given, harmonics, style_input(decoder), w, c));

  // The phases add up the pitch, so an error of 1 in 10,000 in it already gives other samples.
  for (Graph* graph : {&encoder, &predictor, &source}) graph->keep_fp32();
  return {encoder, predictor, source, decoder};
}

Graph whole_graph(const Weights& w, Settings c) {
  // Stock integer convolutions are slower than floats, so eight bits only make the file smaller.
  c.tolerance = {.lowest = Precision::int8, .widened = true};
  Graph graph("model");
  const Value ids = ids_input(graph);
  const Value style = style_input(graph);
  const EncodedText text = encode_text(ids, style, w, c);
  const Value durations = maximum(floor(text.durations / graph.input("speed", DType::f32, {1}) + 0.5), 1);
  const Value path = alignment_path(durations);
  const Contours contours = predict_contours(matmul(path, text.prosody), style, w, c);
  graph.output("waveform",
               decode(matmul(path, text.content), contours, harmonic_source(contours.pitch, w, c), style, w, c));
  graph.output("duration", squeeze(cast(durations, DType::i64), 0));
  graph.metadata()[kSelfTimedKey] = "waveform";
  return graph;
}

}  // namespace voxport::kokoro
