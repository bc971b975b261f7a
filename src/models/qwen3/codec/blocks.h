// What the codec's encoder and decoder have in common: their codebooks, and the frame of their transformers.
#pragma once

#include "models/qwen3/codec/config.h"
#include "nn/causal.h"

namespace voxport::qwen3 {

// [size, width]. A checkpoint holds the sum of each entry's training vectors, named `sums`, and their count.
Value codebook(const Weights& w, std::string_view sums, int64_t size, int64_t width);

// A pointwise convolution with no bias.
Value projection(const Value& x, const Weights& w, int64_t outputs, Tolerance tolerance);

struct TransformerParts {
  Value (*norm)(const Value& x, const Weights& w, float epsilon);
  Value (*feed_forward)(const Value& x, const Weights& w, int64_t hidden, Tolerance tolerance);
  Tolerance tolerance;
};

// Causal layers with rotary positions, a norm before each branch and a scale after it. x is [batch, frames, width].
Value scaled_layers(Value x, Past& past, const Weights& w, const CodecTransformerConfig& c,
                    const TransformerParts& parts);

}  // namespace voxport::qwen3
