#include "models/whisper/graphs/tuned_layout.h"

#include <algorithm>

#include "fusion/operators/packed_attention.h"
#include "models/whisper/graphs/network.h"

namespace voxport::whisper {
namespace {

void add_alignment_keys(Graph& graph, const std::vector<LayerMemory>& memory, const Settings& c) {
  std::vector<Value> keys(memory.size());
  std::ranges::transform(memory, keys.begin(), &LayerMemory::keys);
  graph.output(std::string(kAlignmentKeys), alignment_heads(keys, c));
}

// `add_audio(graph, batch)` declares the inputs that the cross-attention reads. One that `checks_drafts` gives the
// logits of the positions that its last input names, and all queries. Any other gives those of the last position.
Graph tuned_decoder(const std::function<CrossAttention(Graph&, const Dim&)>& add_audio, DType cache_type,
                    bool checks_drafts, const Weights& w, const Settings& c) {
  Graph graph("decoder");
  const Dim batch = Dim::named("N");
  const Value tokens = graph.input("tokens", DType::i64, {batch, Dim::named("count")});
  const Value offset = graph.input("offset", DType::i64, {batch});
  const std::vector<LayerMemory> cache =
      memory_inputs(graph, "past", c.decoder.layers, cache_type, {batch, Dim::named("capacity"), c.width});
  const Decoded decoded = decoder(tokens, offset, cache, add_audio(graph, batch), w, c);
  const Dim last = tokens.dim(1) - 1;
  const Value scored = checks_drafts ? gather(decoded.hidden, 1,
                                              graph.input(std::string(kScoredPort), DType::i64, {Dim::named("scored")}))
                                     : slice(decoded.hidden, 1, last, 1);
  graph.output("logits", logits(scored, w, c));
  graph.state(State::Kind::lengths, offset);
  for (size_t i = 0; i < cache.size(); ++i) declare_cache(graph, i, cache[i], decoded.cache[i]);
  const Value queries = alignment_heads(decoded.audio_queries, c);
  graph.output(std::string(kAlignmentQueries), checks_drafts ? queries : select(queries, 1, last));
  return graph;
}

// The makers' computation. Every step of the decoder reads all keys and values, which are of `memory_type`.
std::vector<Graph> whole_window_graphs(DType memory_type, const Weights& w, const Settings& c) {
  Graph first("encoder");
  const Value mel = first.input("mel", DType::f32, {1, c.mels, 2 * c.encoder.positions});
  const std::vector<LayerMemory> memory = cross_attention_memory(encoder(mel, w, c), w, c);
  add_memory_outputs(first, "audio", memory, memory_type);
  add_alignment_keys(first, memory, c);

  const auto add_audio = [&](Graph& graph, const Dim& batch) {
    const std::vector<LayerMemory> audio =
        memory_inputs(graph, "audio", c.decoder.layers, memory_type, {batch, c.encoder.positions, c.width});
    for (const LayerMemory& layer : audio) declare_set_once(graph, layer);
    return attention_to(audio, c);
  };
  return {first, tuned_decoder(add_audio, DType::f32, /*checks_drafts=*/false, w, c)};
}

std::vector<Value> packed_inputs(Graph& graph, std::string_view name, const Dim& batch, const Stack& stack) {
  const Shape shape = {batch, Dim::named(fmt("{}_blocks", name)), fusion::block_bytes(stack.heads)};
  std::vector<Value> layers;
  layers.reserve(stack.layers);
  for (int64_t i = 0; i < stack.layers; ++i) layers.push_back(graph.input(fmt("{}.{}", name, i), DType::u8, shape));
  return layers;
}

Graph packed_encoder(const Weights& w, const Settings& c) {
  Graph graph("encoder");
  const Value mel = graph.input("mel", DType::f32, {1, c.mels, Dim::named("frames")});
  const std::vector<Value> padding = packed_inputs(graph, kPaddingPort, 1, c.encoder);
  std::vector<Value> own;
  const auto attend = [&](int64_t layer, const Value& query, const Value& key, const Value& value) {
    const auto [result, packed] =
        fusion::packed_self_attention(query, key, value, {padding.at(layer), c.encoder.positions}, c.encoder.heads);
    own.push_back(packed);
    return result;
  };
  std::vector<LayerMemory> memory = cross_attention_memory(encoder(mel, attend, w, c), w, c);
  for (LayerMemory& layer : memory) layer.keys = cast(layer.keys, DType::f16);
  for (size_t i = 0; i < memory.size(); ++i)
    graph.output(fmt("audio.{}", i), fusion::pack_keys(memory[i].keys, memory[i].values, c.decoder.heads));
  for (size_t i = 0; i < own.size(); ++i) graph.output(fmt("own.{}", i), own[i]);
  add_alignment_keys(graph, memory, c);
  return graph;
}

Graph packed_decoder(const Weights& w, const Settings& c) {
  const auto add_audio = [&](Graph& graph, const Dim& batch) -> CrossAttention {
    const std::vector<Value> audio = packed_inputs(graph, "audio", batch, c.decoder);
    const Value runs = graph.input("runs", DType::i64, {batch, kAudioRuns, 3});
    const std::vector<Value> padding = packed_inputs(graph, kPaddingPort, 1, c.decoder);
    for (const Value& layer : audio) graph.state(State::Kind::set_once, layer);
    graph.state(State::Kind::set_once, runs);
    return [audio, runs, padding, &c](int64_t layer, const Value& query) {
      return fusion::packed_cross_attention(query, audio.at(layer), runs, {padding.at(layer), c.encoder.positions},
                                            c.decoder.heads);
    };
  };
  return tuned_decoder(add_audio, DType::f16, /*checks_drafts=*/true, w, c);
}

}  // namespace

std::vector<Graph> tuned_graphs(Precision precision, const Weights& w, const Settings& c) {
  const auto packs = [&](const Stack& stack) {
    return c.width % stack.heads == 0 && fusion::can_pack_heads(c.width / stack.heads);
  };
  if (precision >= Precision::int8 && packs(c.encoder) && packs(c.decoder))
    return {packed_encoder(w, c), packed_decoder(w, c)};
  return whole_window_graphs(precision == Precision::fp32 ? DType::f32 : DType::f16, w, c);
}

}  // namespace voxport::whisper
