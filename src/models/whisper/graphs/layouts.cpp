#include "models/whisper/graphs/layouts.h"

#include <algorithm>
#include <cmath>

#include "models/tasks/recognizer.h"
#include "models/whisper/graphs/network.h"

namespace voxport::whisper {
namespace {

Value stack_layers(const std::vector<LayerMemory>& layers, Value LayerMemory::* part) {
  std::vector<Value> parts;
  parts.reserve(layers.size());
  for (const LayerMemory& layer : layers) parts.push_back(layer.*part);
  return stack(parts, 0);
}

// Declares keys and values [layers, batch, positions, width], and takes them apart.
std::vector<LayerMemory> stacked_inputs(Graph& graph, const std::string& keys_name, const std::string& values_name,
                                        const Shape& shape) {
  const Value keys = graph.input(keys_name, DType::f32, shape);
  const Value values = graph.input(values_name, DType::f32, shape);
  std::vector<LayerMemory> layers;
  layers.reserve(shape[0].fixed());
  for (int64_t i = 0; i < shape[0].fixed(); ++i) layers.push_back({select(keys, 0, i), select(values, 0, i)});
  return layers;
}

// [batch, alignment heads, tokens, positions]
Value alignment_weights(const Decoded& decoded, const std::vector<LayerMemory>& audio, const Settings& c) {
  std::vector<Value> keys(audio.size());
  std::ranges::transform(audio, keys.begin(), &LayerMemory::keys);
  const Value queries = transpose(alignment_heads(decoded.audio_queries, c), {0, 2, 1, 3});
  return softmax(
      matmul(queries / std::sqrt(queries.dim(3).fixed()), transpose(alignment_heads(keys, c), {0, 2, 3, 1})));
}

}  // namespace

std::vector<Graph> sherpa_graphs(const std::string& prefix, const Weights& w, const Settings& c) {
  const Dim batch = Dim::named("n_audio");
  Graph first(prefix + "encoder");
  const Value mel = first.input("mel", DType::f32, {batch, c.mels, Dim::named("T")});
  const std::vector<LayerMemory> memory = cross_attention_memory(encoder(mel, w, c), w, c);
  first.output("n_layer_cross_k", stack_layers(memory, &LayerMemory::keys));
  first.output("n_layer_cross_v", stack_layers(memory, &LayerMemory::values));

  Graph second(prefix + "decoder");
  const Value tokens = second.input("tokens", DType::i64, {batch, Dim::named("n_tokens")});
  const std::vector<LayerMemory> cache = stacked_inputs(second, "in_n_layer_self_k_cache", "in_n_layer_self_v_cache",
                                                        {c.decoder.layers, batch, c.decoder.positions, c.width});
  const std::vector<LayerMemory> audio =
      stacked_inputs(second, "n_layer_cross_k", "n_layer_cross_v", {c.decoder.layers, batch, Dim::named("T"), c.width});
  const Decoded decoded = decoder(tokens, second.input("offset", DType::i64, {1}), cache, attention_to(audio, c), w, c);
  second.output("logits", logits(decoded.hidden, w, c));
  second.output("out_n_layer_self_k_cache", stack_layers(decoded.cache, &LayerMemory::keys));
  second.output("out_n_layer_self_v_cache", stack_layers(decoded.cache, &LayerMemory::values));
  // sherpa-onnx gives token times if there is a fourth output.
  second.output("cross_attention_weights", alignment_weights(decoded, audio, c));
  return {first, second};
}

std::vector<State> sherpa_states() {
  using enum State::Kind;
  return {{.kind = carried, .input = 1, .output = 1, .row_axis = 1},
          {.kind = carried, .input = 2, .output = 2, .row_axis = 1},
          {.kind = set_once, .input = 3, .row_axis = 1},
          {.kind = set_once, .input = 4, .row_axis = 1},
          {.kind = lengths, .input = 5}};
}

Layout whisper_cpp_layout(std::optional<int64_t> window, const Weights& w, const Settings& c) {
  const int64_t samples = kPositionSamples * c.encoder.positions;
  if (window.value_or(samples) != samples) {
    fail_usage("whisper.cpp always gives this encoder {} s; leave out `window`",
               static_cast<double>(samples) / kRecognizerSampleRate);
  }
  Graph graph("encoder");
  // A log-mel lies between -1.5 and 2, or is below 5 if the samples were left in the range of int16. The clamp changes
  // none, but with it the weights bound every value, and so the whole encoder can compute in fp16.
  constexpr double kLargestMel = 8;
  const Value mel = graph.input("logmel_data", DType::f32, {1, c.mels, 2 * c.encoder.positions});
  graph.output("output", encoder(minimum(maximum(mel, -kLargestMel), kLargestMel), w, c));
  for (const std::string_view scope : {"model.decoder", "proj_out"}) w.ignore(scope);
  w.check_all_used();

  Graph feeder("front_end");
  feeder.output("mel", log_mel(feeder.input("audio", DType::f32, {1, samples}), c.mels));
  return {.graphs = {graph}, .feeder = feeder};
}

}  // namespace voxport::whisper
