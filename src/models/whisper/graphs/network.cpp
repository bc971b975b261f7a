#include "models/whisper/graphs/network.h"

#include <cmath>
#include <numbers>

#include "checkpoint/adapter.h"
#include "nn/projections.h"
#include "nn/spectrum.h"

namespace voxport::whisper {
namespace {

// A few frames carry activations many times larger than the rest.
constexpr Tolerance kOutliers{.outliers = true};
// The layers that take all of a window's frames at once.
constexpr Tolerance kFrames{.outliers = true, .rotatable = true};

Value dense(const Value& x, const Weights& w, int64_t outputs, Tolerance tolerance = kOutliers) {
  return linear(x, w, outputs, {.tolerance = tolerance});
}

std::vector<Value> query_key_value(const Value& x, const Weights& w, Tolerance tolerance) {
  const int64_t width = x.dim(-1).fixed();
  const Weights scope = w["self_attn"];
  return project(layer_norm(x, w["self_attn_layer_norm"]),
                 {{scope["q_proj"], width}, {scope["k_proj"], width, /*bias=*/false}, {scope["v_proj"], width}},
                 tolerance);
}

Value feed_forward(const Value& x, const Weights& w, const Stack& stack, Tolerance tolerance) {
  const Value hidden = gelu(dense(layer_norm(x, w["final_layer_norm"]), w["fc1"], stack.hidden, tolerance));
  return dense(hidden, w["fc2"], x.dim(-1).fixed(), tolerance);
}

Value encoder_layer(Value x, int64_t layer, const SelfAttention& attend, const Weights& w, const Settings& c) {
  const std::vector<Value> qkv = query_key_value(x, w, kFrames);
  x = x + dense(attend(layer, qkv[0], qkv[1], qkv[2]), w["self_attn.out_proj"], c.width, kFrames);
  return x + feed_forward(x, w, c.encoder, kFrames);
}

// Where the tokens of one run lie: [batch or 1, tokens], and how many there are with them [batch or 1].
struct Places {
  Value positions;
  Value lengths;
  bool lengthens_cache = false;
};

Value decoder_layer(Value x, int64_t layer, const Places& places, LayerMemory& cache, const CrossAttention& attend,
                    Value& query, const Weights& w, const Settings& c) {
  const int64_t heads = c.decoder.heads;
  const std::vector<Value> qkv = query_key_value(x, w, kOutliers);
  const auto added = [&](const Value& all, const Value& rows) {
    return places.lengthens_cache ? concat({all, rows}, 1) : scatter(all, places.positions, cast(rows, all.dtype()));
  };
  cache = {added(cache.keys, qkv[1]), added(cache.values, qkv[2])};
  const Value past =
      attention(qkv[0], cache.keys, cache.values, {.heads = heads, .key_lengths = places.lengths, .causal = true});
  x = x + dense(past, w["self_attn.out_proj"], c.width);

  query = dense(layer_norm(x, w["encoder_attn_layer_norm"]), w["encoder_attn.q_proj"], c.width);
  x = x + dense(attend(layer, query), w["encoder_attn.out_proj"], c.width);
  return x + feed_forward(x, w, c.decoder, kOutliers);
}

Value token_table(const Weights& w, const Settings& c) { return w.tensor(kTiedTokenTable, {c.vocabulary, c.width}); }

Places places_after(const Value& offset, const Dim& count, bool lengthens_cache) {
  return {unsqueeze(offset, 1) + range(count), offset + range(1, count), lengthens_cache};
}

Decoded decoder_stack(const Value& tokens, const Places& places, std::vector<LayerMemory> cache,
                      const CrossAttention& attend, const Weights& w, const Settings& c) {
  const Weights scope = w["model.decoder"];
  Value x = embedding(tokens, token_table(w, c), {.lowest = c.tied_output ? Precision::int8 : Precision::fp16}) +
            embedding(places.positions, scope.tensor("embed_positions.weight", {c.decoder.positions, c.width}));
  std::vector<Value> queries(cache.size());
  for (int64_t i = 0; i < c.decoder.layers; ++i)
    x = decoder_layer(x, i, places, cache.at(i), attend, queries[i], scope["layers"][i], c);
  return {layer_norm(x, scope["layer_norm"]), std::move(cache), std::move(queries)};
}

}  // namespace

Value whisper_mel_filters(int64_t mels) {
  return mel_filters({.bands = mels, .fft_size = kFftSize, .equal_areas = true});
}

Value log_mel(const Value& audio, int64_t mels) {
  const Value centred = pad(audio, 1, kFftSize / 2, kFftSize / 2, op::PadMode::reflect);
  // Without its last sample, the last frame is dropped.
  const Value power =
      power_spectrum(slice(centred, 1, 0, centred.dim(1) - 1),
                     {.window = hann_window(kFftSize, /*periodic=*/true), .fft_size = kFftSize, .hop = kHopSamples});
  const Value bels = log(maximum(linear(power, whisper_mel_filters(mels), {}, kExact), 1e-10)) / std::numbers::ln10;
  return transpose((maximum(bels, max(max(bels, 2), 1) - 8) + 4) / 4);
}

Value encoder(const Value& mel, const Weights& w, const Settings& c) {
  const auto attend = [&](int64_t /*layer*/, const Value& query, const Value& key, const Value& value) {
    return attention(query, key, value, {.heads = c.encoder.heads});
  };
  return encoder(mel, attend, w, c);
}

Value encoder(const Value& mel, const SelfAttention& attend, const Weights& w, const Settings& c) {
  const Weights scope = w["model.encoder"];
  Value x = gelu(conv1d(transpose(mel), scope["conv1"], c.width, 3,
                        {.window = {.pad_before = 1, .pad_after = 1}, .tolerance = {.lowest = Precision::fp16}}));
  x = gelu(conv1d(x, scope["conv2"], c.width, 3,
                  {.window = {.stride = 2, .pad_before = 1, .pad_after = 1}, .tolerance = kFrames}));
  x = x + slice(scope.tensor("embed_positions.weight", {c.encoder.positions, c.width}), 0, 0, x.dim(1));
  for (int64_t i = 0; i < c.encoder.layers; ++i) x = encoder_layer(x, i, attend, scope["layers"][i], c);
  return layer_norm(x, scope["layer_norm"]);
}

std::vector<LayerMemory> cross_attention_memory(const Value& encoded, const Weights& w, const Settings& c) {
  std::vector<LayerMemory> memory;
  for (int64_t i = 0; i < c.decoder.layers; ++i) {
    const Weights scope = w["model.decoder.layers"][i]["encoder_attn"];
    memory.push_back({linear(encoded, scope["k_proj"], c.width, {.bias = false, .tolerance = kFrames}),
                      dense(encoded, scope["v_proj"], c.width, kFrames)});
  }
  return memory;
}

CrossAttention attention_to(std::vector<LayerMemory> audio, const Settings& c) {
  return [audio = std::move(audio), heads = c.decoder.heads](int64_t layer, const Value& query) {
    return attention(query, audio.at(layer).keys, audio.at(layer).values, {.heads = heads});
  };
}

Decoded decoder(const Value& tokens, const Value& offset, std::vector<LayerMemory> cache, const CrossAttention& attend,
                const Weights& w, const Settings& c) {
  return decoder_stack(tokens, places_after(offset, tokens.dim(1), /*lengthens_cache=*/false), std::move(cache), attend,
                       w, c);
}

Decoded decoder(const Value& tokens, std::vector<LayerMemory> cache, const CrossAttention& attend, const Weights& w,
                const Settings& c) {
  const Places places = places_after(range(1, cache.at(0).keys.dim(1)), tokens.dim(1), /*lengthens_cache=*/true);
  return decoder_stack(tokens, places, std::move(cache), attend, w, c);
}

Value alignment_heads(const std::vector<Value>& layers, const Settings& c) {
  std::vector<Value> chosen;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (c.alignment_heads[i].empty()) continue;
    const Value& x = layers[i];
    const Value heads = reshape(x, {x.dim(0), x.dim(1), c.decoder.heads, c.width / c.decoder.heads});
    chosen.push_back(gather(heads, 2, constant(Tensor::of(c.alignment_heads[i]))));
  }
  return concat(chosen, 2);
}

Value logits(const Value& hidden, const Weights& w, const Settings& c) {
  // A pickle lists a tied matrix under both of its names.
  if (c.tied_output) w.ignore(kTiedOutputTable);
  return linear(hidden, c.tied_output ? token_table(w, c) : w.tensor(kTiedOutputTable, {c.vocabulary, c.width}), {},
                kOutliers);
}

}  // namespace voxport::whisper
