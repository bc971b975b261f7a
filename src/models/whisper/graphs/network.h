// Whisper's front end, encoder and decoder. `w` is the checkpoint's root scope throughout.
#pragma once

#include "models/whisper/graphs/config.h"
#include "nn/layers.h"

namespace voxport::whisper {

// audio [batch, samples] to [batch, mels, samples / 160].
Value log_mel(const Value& audio, int64_t mels);
// [mels, bins], as that has them.
Value whisper_mel_filters(int64_t mels);

// How a layer attends. A layout may keep the keys and values in a way of its own.
using SelfAttention = std::function<Value(int64_t layer, const Value& query, const Value& key, const Value& value)>;
using CrossAttention = std::function<Value(int64_t layer, const Value& query)>;

// mel [batch, mels, frames] to [batch, ceil(frames / 2), width].
Value encoder(const Value& mel, const Weights& w, const Settings& c);
Value encoder(const Value& mel, const SelfAttention& attend, const Weights& w, const Settings& c);

// For each layer of the decoder, from the encoder's output.
std::vector<LayerMemory> cross_attention_memory(const Value& encoded, const Weights& w, const Settings& c);
CrossAttention attention_to(std::vector<LayerMemory> audio, const Settings& c);

struct Decoded {
  Value hidden;  // [batch, tokens, width]
  std::vector<LayerMemory> cache;
  std::vector<Value> audio_queries;  // Of each layer's cross-attention, shaped as `hidden`.
};

// tokens [batch, tokens] follow the `offset` [batch or 1] positions that `cache` holds.
Decoded decoder(const Value& tokens, const Value& offset, std::vector<LayerMemory> cache, const CrossAttention& attend,
                const Weights& w, const Settings& c);
// The same for a `cache` with no room to spare, which comes out longer by the tokens.
Decoded decoder(const Value& tokens, std::vector<LayerMemory> cache, const CrossAttention& attend, const Weights& w,
                const Settings& c);

// The alignment heads [batch, positions, heads, head size] among each layer's queries or keys [batch, positions,
// width].
Value alignment_heads(const std::vector<Value>& layers, const Settings& c);

Value logits(const Value& hidden, const Weights& w, const Settings& c);

}  // namespace voxport::whisper
