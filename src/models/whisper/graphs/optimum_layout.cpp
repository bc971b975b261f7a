#include "models/whisper/graphs/optimum_layout.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/openvino/bpe_tokenizer.h"
#include "models/common/optimum.h"
#include "models/common/transformers_files.h"
#include "models/whisper/graphs/network.h"
#include "models/whisper/tables/transformers_form.h"
#include "models/whisper/vocabulary/released.h"

namespace voxport::whisper {
namespace {

// transformers.js knows the batch axis by this name.
Dim batch_size() { return Dim::named("batch_size"); }

struct DecoderInputs {
  Value tokens;
  Value encoded;
};

DecoderInputs decoder_inputs(Graph& graph, const Dim& frames, const Settings& c) {
  return {graph.input("input_ids", DType::i64, {batch_size(), Dim::named("decoder_sequence_length")}),
          graph.input("encoder_hidden_states", DType::f32, {batch_size(), frames, c.width})};
}

Graph stateful_decoder(const std::string& name, const Weights& w, const Settings& c) {
  Graph graph(name);
  // optimum-intel opens this axis, which a variable of a fixed size would forbid.
  const auto [tokens, encoded] = decoder_inputs(graph, Dim::named("encoder_sequence_length"), c);
  const std::vector<LayerMemory> audio = cross_attention_memory(encoded, w, c);
  // GenAI's beam search starts with one row. OpenVINO broadcasts that to all beams only if it is kept by head.
  const auto kept = [&](const Value& x) { return merge_heads(once(split_heads(x, c.decoder.heads))); };
  // GenAI takes its word times from the sum of the scores and a mask, so there must be one.
  const Value mask = broadcast(scalar(0, DType::f32), {1, 1, tokens.dim(1), encoded.dim(1)});
  const int64_t head_size = c.width / c.decoder.heads;
  const auto attend = [&](int64_t layer, const Value& query) {
    // Given a scale to apply, OpenVINO's CPU plugin scales and transposes all the keys in every run.
    return attention(query / std::sqrt(head_size), kept(audio.at(layer).keys), kept(audio.at(layer).values),
                     {.heads = c.decoder.heads, .scale = 1, .bias = mask});
  };
  const Value offset = graph.input("offset", DType::i64, {batch_size()});
  const std::vector<LayerMemory> cache =
      memory_inputs(graph, "past", c.decoder.layers, DType::f32, {batch_size(), Dim::named("capacity"), c.width});

  const Decoded decoded = decoder(tokens, offset, cache, attend, w, c);
  graph.output("logits", logits(decoded.hidden, w, c));
  graph.state(State::Kind::set_once, encoded);
  graph.state(State::Kind::lengths, offset);
  for (size_t i = 0; i < cache.size(); ++i) declare_cache(graph, i, cache[i], decoded.cache[i]);
  // Or these clients round the cache to 8 bits.
  graph.metadata()["runtime_options/KV_CACHE_PRECISION"] = "f16";
  return graph;
}

// In optimum's caches, keys and values are [batch, heads, positions, size].
LayerMemory past_inputs(Graph& graph, int64_t layer, std::string_view side, const Dim& positions, const Settings& c) {
  const Shape shape = {batch_size(), c.decoder.heads, positions, c.width / c.decoder.heads};
  return {graph.input(fmt("past_key_values.{}.{}.key", layer, side), DType::f32, shape),
          graph.input(fmt("past_key_values.{}.{}.value", layer, side), DType::f32, shape)};
}

void add_present_outputs(Graph& graph, int64_t layer, std::string_view side, const LayerMemory& memory) {
  graph.output(fmt("present.{}.{}.key", layer, side), memory.keys);
  graph.output(fmt("present.{}.{}.value", layer, side), memory.values);
}

LayerMemory by_head(const LayerMemory& memory, const Settings& c) {
  return {split_heads(memory.keys, c.decoder.heads), split_heads(memory.values, c.decoder.heads)};
}

struct Attended {
  Value result;   // [batch, heads, queries, size]
  Value weights;  // [batch, heads, queries, the encoder's positions]
};

Attended attend_by_head(const Value& query, const LayerMemory& audio, const Settings& c) {
  const Value weights = softmax(matmul(query / std::sqrt(query.dim(3).fixed()), transpose(audio.keys)));
  return {matmul(weights, audio.values), pad(weights, 3, 0, c.encoder.positions - weights.dim(3))};
}

// optimum's own file has an If, with one decoder for the first run and another for the rest. This is one decoder, in
// which the work that a run does not need gets tensors of no elements. The first run is told by its caches, which are
// empty, or one position of zeros in optimum 1.
Graph merged_decoder(const Weights& w, const Settings& c) {
  Graph graph("decoder_model_merged");
  const auto [tokens, encoded] = decoder_inputs(graph, c.encoder.positions, c);
  const Dim past_tokens = Dim::named("past_decoder_sequence_length");
  const Dim past_frames = Dim::named("past_encoder_sequence_length");
  // One of these is 1, and the other 0.
  const Dim is_later = past_frames / c.encoder.positions;
  const Dim is_first = 1 - is_later;

  std::vector<LayerMemory> cache;
  std::vector<LayerMemory> kept_audio;
  for (int64_t i = 0; i < c.decoder.layers; ++i) {
    const LayerMemory past = past_inputs(graph, i, "decoder", past_tokens, c);
    const auto filled = [&](const Value& x) { return merge_heads(slice(x, 2, 0, past_tokens * is_later)); };
    cache.push_back({filled(past.keys), filled(past.values)});
    kept_audio.push_back(past_inputs(graph, i, "encoder", past_frames, c));
  }
  graph.input(kIgnoredBranchPort, DType::boolean, {1});
  // The clients keep what the first run gives, and ignore these outputs afterwards.
  std::vector<LayerMemory> new_audio =
      cross_attention_memory(slice(encoded, 1, 0, is_first * c.encoder.positions), w, c);
  for (LayerMemory& layer : new_audio) layer = by_head(layer, c);

  // Joining the kept keys to the new ones would copy them all in every run, so the queries are divided instead.
  std::vector<Value> weights;
  const auto attend = [&](int64_t layer, const Value& query) {
    const Value heads = split_heads(query, c.decoder.heads);
    const Attended first = attend_by_head(slice(heads, 2, 0, query.dim(1) * is_first), new_audio.at(layer), c);
    const Attended later = attend_by_head(slice(heads, 2, 0, query.dim(1) * is_later), kept_audio.at(layer), c);
    weights.push_back(concat({first.weights, later.weights}, 2));
    return merge_heads(concat({first.result, later.result}, 2));
  };
  const Decoded decoded = decoder(tokens, cache, attend, w, c);

  graph.output("logits", logits(decoded.hidden, w, c));
  for (int64_t i = 0; i < c.decoder.layers; ++i) {
    add_present_outputs(graph, i, "decoder", by_head(decoded.cache[i], c));
    add_present_outputs(graph, i, "encoder", new_audio[i]);
  }
  // transformers.js takes its word times from these.
  for (size_t i = 0; i < weights.size(); ++i) graph.output(fmt("cross_attentions.{}", i), weights[i]);
  return graph;
}

// WhisperProcessor reads these in place of tokenizer.json in most releases of transformers 4.
std::map<std::string, std::string> slow_tokenizer_files(const Checkpoint& checkpoint, const ByteBpe& text) {
  std::map<std::string, std::string> files;
  for (const std::string name :
       {"vocab.json", "merges.txt", "added_tokens.json", "special_tokens_map.json", "normalizer.json"}) {
    if (checkpoint.has_file(name)) files[name] = checkpoint.text(name);
  }
  if (!files.contains("vocab.json")) files["vocab.json"] = vocabulary_json(text).dump();
  if (files.contains("merges.txt")) return files;
  const std::vector<std::string> spellings = text.visible_spellings();
  std::string& merges = files["merges.txt"] = "#version: 0.2\n";
  for (const auto& [left, right] : text.merges()) merges += fmt("{} {}\n", spellings[left], spellings[right]);
  return files;
}

}  // namespace

Layout optimum_layout(const LayoutRequest& request, const Checkpoint& checkpoint, const ByteBpe& text,
                      const SpecialTokens& tokens, const Weights& w, const Settings& c) {
  Graph first(optimum_graph_name(request, "encoder_model"));
  const Value mel = first.input("input_features", DType::f32, {batch_size(), c.mels, 2 * c.encoder.positions});
  first.output(kHiddenStates, encoder(mel, w, c));
  const bool is_intel = is_for_optimum_intel(request);
  // Before the files, which list every token: the decoder checks the vocabulary's size against the weights.
  const Graph second =
      is_intel ? stateful_decoder(optimum_graph_name(request, "decoder_model"), w, c) : merged_decoder(w, c);
  Layout layout{.graphs = {first, second},
                .files = transformers_files(checkpoint, c, text, tokens),
                .naming = optimum_file_naming(request)};
  layout.files.merge(slow_tokenizer_files(checkpoint, text));
  if (is_intel) {
    layout.files.merge(
        bpe_ir_files({text.tokens(), text.merges(), special_token_names(tokens, added_tokens(checkpoint)),
                      ByteBpe::word_pattern(), tokens.end}));
  }
  return layout;
}

std::vector<State> merged_decoder_states(size_t inputs) {
  std::vector<State> states = {{.kind = State::Kind::set_once, .input = 1}};
  const int last = static_cast<int>(inputs) - 1;
  for (int input = 2; input < last; ++input)
    states.push_back({.kind = State::Kind::carried, .input = input, .output = input - 1});
  return states;
}

}  // namespace voxport::whisper
