#include "models/piper/layouts.h"

#include "models/piper/network.h"
#include "nn/alignment.h"

namespace voxport::piper {
namespace {

Dim phonemes() { return Dim::named("phonemes"); }
Dim frames() { return Dim::named("frames"); }

Value speaker_input(Graph& graph, const Dim& batch, const Weights& w, const Settings& c) {
  return c.speakers > 0 ? speaker_vector(graph.input("sid", DType::i64, {batch}), w) : Value();
}

// A duration is rounded up to whole frames, so even 16 bits would change one in most long texts.
Graph encoder_graph(const Weights& w, const Settings& c) {
  Graph graph("encoder");
  graph.keep_fp32();
  const Value ids = graph.input("input", DType::i64, {1, phonemes()});
  const Value noise = graph.input("noise", DType::f32, {1, phonemes(), 2});
  const Conditions given{.speaker = speaker_input(graph, 1, w, c)};
  const EncodedText text = encode_text(ids, given, w, c);
  graph.output("durations", predict_durations(text.hidden, noise, given, w));
  graph.output("mean", text.mean);
  graph.output("deviation", text.deviation);
  return graph;
}

Graph flow_graph(const Weights& w, const Settings& c) {
  Graph graph("flow");
  const Value mean = graph.input("mean", DType::f32, {1, phonemes(), c.latent});
  const Value deviation = graph.input("deviation", DType::f32, mean.shape());
  const Value owners = graph.input("frame_phonemes", DType::i64, {frames()});
  const Value noise = graph.input("noise", DType::f32, {1, frames(), c.latent});
  const Value prior = gather(mean, 1, owners) + gather(deviation, 1, owners) * noise;
  graph.output("latent", inverse_flow(prior, {.speaker = speaker_input(graph, 1, w, c)}, w, c));
  return graph;
}

Graph vocoder_graph(const Weights& w, const Settings& c) {
  Graph graph("vocoder");
  const Value latent = graph.input("latent", DType::f32, {1, frames(), c.latent});
  graph.output("waveform", vocode(latent, speaker_input(graph, 1, w, c), w, c));
  graph.metadata() = {{kHopKey, fmt("{}", c.vocoder.hop())}, {kContextKey, fmt("{}", c.vocoder.context_frames())}};
  return graph;
}

}  // namespace

std::vector<Graph> split_graphs(const Weights& w, const Settings& c) {
  return {encoder_graph(w, c), flow_graph(w, c), vocoder_graph(w, c)};
}

Graph whole_graph(const Weights& w, Settings c) {
  // Stock integer convolutions are slower than floats, so eight bits only make the file smaller.
  c.tolerance = {.lowest = Precision::int8, .widened = true};
  Graph graph("model");
  const Dim batch = Dim::named("batch");
  const Value ids = graph.input("input", DType::i64, {batch, phonemes()});
  const Mask mask(graph.input("input_lengths", DType::i64, {batch}), phonemes());
  const std::vector<Value> scales = split(graph.input("scales", DType::f32, {3}), 0, 3);
  const Conditions given{mask.real, speaker_input(graph, batch, w, c)};
  const int64_t per_id = noise_per_id(c.latent);
  const Value noise = reshape(normal(batch * phonemes() * per_id), {batch, phonemes(), per_id});

  const EncodedText text = encode_text(ids, given, w, c);
  const Value exact = predict_durations(text.hidden, slice(noise, 2, 0, 2) * scales[2], given, w) * scales[1];
  const Value durations = floor(exact * -1) * -1;
  const Value path = alignment_path(durations);

  const Value frame = range(path.dim(1));
  const Value period = range(1, phonemes() * 3);
  const Value rows = reshape(slice(noise, 2, 2, per_id - 2), {batch, phonemes() * 3, c.latent});
  const Value frame_noise = gather(rows, 1, frame - frame / period * period) * scales[0];
  const Value prior = matmul(path, text.mean) + matmul(path, text.deviation) * frame_noise;
  const Value audio = vocode(inverse_flow(prior, {sum(path, 2), given.speaker}, w, c), given.speaker, w, c);
  graph.output("output", reshape(audio, {batch, 1, 1, audio.dim(1)}));
  graph.output("durations", unsqueeze(cast(durations, DType::i64), 1));
  graph.metadata() = {
      {kHopKey, fmt("{}", c.vocoder.hop())}, {kLatentKey, fmt("{}", c.latent)}, {kSelfTimedKey, "output"}};
  return graph;
}

}  // namespace voxport::piper
