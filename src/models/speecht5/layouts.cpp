#include "models/speecht5/layouts.h"

#include "models/speecht5/network.h"

namespace voxport::speecht5 {
namespace {

Dim batch() { return Dim::named("batch"); }
Dim tokens() { return Dim::named("tokens"); }

Value lengths_of(const Value& mask) { return squeeze(sum(mask, 1), 1); }

struct Encoded {
  Value states;
  Value mask;
};

// Padding is known by its id, and comes last.
Encoded encode_input(Graph& graph, const Weights& w, const Settings& c) {
  const Value ids = graph.input("input_ids", DType::i64, {batch(), tokens()});
  const Value mask = cast(less(ids, c.pad_token), DType::i64) + cast(less(c.pad_token, ids), DType::i64);
  return {encoder(ids, lengths_of(mask), w, c), mask};
}

void add_cache_inputs(Graph& graph, StepInputs& inputs, DType type, const Settings& c) {
  inputs.offset = graph.input("offset", DType::i64, {batch()});
  inputs.cache = memory_inputs(graph, "past", c.decoder.layers, type, {batch(), Dim::named("capacity"), c.width});
}

void add_cache_states(Graph& graph, const StepInputs& inputs, const StepOutputs& step) {
  graph.state(State::Kind::lengths, inputs.offset);
  for (size_t i = 0; i < step.cache.size(); ++i) declare_cache(graph, i, inputs.cache[i], step.cache[i]);
}

Graph own_decoder(DType memory_type, const Weights& w, const Settings& c) {
  Graph graph("decoder_model");
  StepInputs inputs{.frame = graph.input("frame", DType::f32, {batch(), 1, c.mels})};
  if (c.prenet_layers > 0) inputs.noise = graph.input("noise", DType::f32, {batch(), c.prenet_layers, c.prenet_units});
  inputs.speaker = graph.input("speaker_embeddings", DType::f32, {batch(), c.speaker_size});
  inputs.text_lengths = graph.input("text_lengths", DType::i64, {batch()});
  inputs.text = memory_inputs(graph, "text", c.decoder.layers, memory_type, {batch(), tokens(), c.width});
  add_cache_inputs(graph, inputs, memory_type, c);

  const StepOutputs step = decoder_step(inputs, w, c);
  graph.output("spectrum", step.spectrum);
  graph.output("prob", step.stop);
  graph.output("cross_queries", step.queries);
  graph.state(State::Kind::set_once, inputs.speaker);
  graph.state(State::Kind::set_once, inputs.text_lengths);
  for (const LayerMemory& layer : inputs.text) declare_set_once(graph, layer);
  add_cache_states(graph, inputs, step);
  return graph;
}

Graph optimum_decoder(const Weights& w, const Settings& c) {
  Graph graph(fmt("{}decoder_model", kOptimumPrefix));
  const Value history = graph.input("inputs_embeds", DType::f32, {batch(), Dim::named("steps"), c.mels});
  StepInputs inputs{.frame = slice(history, 1, history.dim(1) - 1, 1),
                    .noise = uniform({batch(), c.prenet_layers, c.prenet_units}, /*seed=*/1),
                    .speaker = graph.input("speaker_embeddings", DType::f32, {batch(), c.speaker_size})};
  const Value encoded = graph.input("encoder_hidden_states", DType::f32, {batch(), tokens(), c.width});
  for (const LayerMemory& layer : cross_attention_memory(encoded, w, c)) {
    inputs.text.push_back({once(layer.keys), once(layer.values)});
  }
  inputs.text_lengths = lengths_of(graph.input("encoder_attention_mask", DType::i64, {batch(), tokens()}));
  add_cache_inputs(graph, inputs, DType::f32, c);

  const StepOutputs step = decoder_step(inputs, w, c);
  graph.output("output_sequence_out", concat({history, slice(step.spectrum, 1, c.step_frames - 1, 1)}, 1));
  graph.output("spectrum", step.spectrum);
  graph.output("prob", step.stop);
  add_cache_states(graph, inputs, step);
  // Or these clients round the cache to 8 bits, which moves the waveform by 1e-2.
  graph.metadata()["runtime_options/KV_CACHE_PRECISION"] = "f32";
  return graph;
}

}  // namespace

std::vector<Graph> own_graphs(DType memory_type, const Weights& w, const Settings& c) {
  Graph graph("encoder_model");
  add_memory_outputs(graph, "text", cross_attention_memory(encode_input(graph, w, c).states, w, c), memory_type);
  return {graph, own_decoder(memory_type, w, c)};
}

std::vector<Graph> optimum_graphs(const Weights& w, const Settings& c) {
  Graph graph(fmt("{}encoder_model", kOptimumPrefix));
  const Encoded encoded = encode_input(graph, w, c);
  graph.output("last_hidden_state", encoded.states);
  graph.output("encoder_attention_mask", encoded.mask);
  return {graph, optimum_decoder(w, c)};
}

Graph postnet_graph(std::string_view prefix, const Weights& w, const Settings& c) {
  Graph graph(fmt("{}postnet", prefix));
  const Dim steps = Dim::named("steps");
  const Value raw = graph.input("raw_spectrogram", DType::f32, {steps, batch(), c.step_frames, c.mels});
  const Value frames = reshape(transpose(raw, {1, 0, 2, 3}), {batch(), steps * c.step_frames, c.mels});
  graph.output("postnet_spectrogram", postnet(frames, w, c));
  return graph;
}

Graph vocoder_graph(std::string_view prefix, int64_t mels, const Weights& w, const VocoderSettings& c) {
  Graph graph(fmt("{}vocoder", prefix));
  graph.output("waveform",
               vocoder(graph.input("spectrogram", DType::f32, {batch(), Dim::named("frames"), mels}), w, c));
  graph.metadata() = {{kSampleRateKey, fmt("{}", c.sample_rate)},
                      {kHopKey, fmt("{}", c.generator.hop())},
                      {kContextKey, fmt("{}", c.generator.context_frames())}};
  return graph;
}

}  // namespace voxport::speecht5
