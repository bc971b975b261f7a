// What the four transformers of Qwen3-TTS have in common: the talker, the code predictor, and the codec's two.
#pragma once

#include "checkpoint/config/config.h"
#include "nn/layers.h"

namespace voxport::qwen3 {

struct TransformerSizes {
  int64_t layers;
  int64_t width;
  int64_t hidden;
  int64_t heads;
  int64_t kv_heads;
  int64_t head_size;  // Often not width / heads.
  double theta;
  float epsilon;
};

// Their configs differ in the key of the norms' epsilon.
TransformerSizes read_transformer_sizes(const Config& config, std::string_view epsilon_key);

// Neither of these has biases.
std::vector<Value> query_key_value(const Value& x, const Weights& w, const TransformerSizes& c, Tolerance tolerance);
// SwiGLU.
Value gated_feed_forward(const Value& x, const Weights& w, int64_t hidden, Tolerance tolerance);

}  // namespace voxport::qwen3
