#include "models/qwen3/codec/blocks.h"

#include <algorithm>

namespace voxport::qwen3 {
namespace {

constexpr float kLeastUsage = 1e-5F;

// Rotary attention depends on distances alone. Counting from the oldest frame in the window, and keeping the keys as
// they were before turning, leaves a stream with no position that grows.
struct Positions {
  Positions(const Value& x, Past& past, const CodecTransformerConfig& c)
      : earlier(std::max<int64_t>(c.window - 1, 0)),
        queries(rotation(unsqueeze(range(x.dim(1), earlier), 0), c.head_size, c.theta)),
        keys(rotation(unsqueeze(range(x.dim(1) + earlier), 0), c.head_size, c.theta)) {
    if (earlier == 0) return;
    const Value exists = past.before(broadcast(scalar(1, DType::f32), x.shape_with(2, 1)), earlier);
    const Value scores = reshape((1 - exists) * kMaskedScore, {x.dim(0), 1, 1, exists.dim(1)});
    bias = broadcast(scores, scores.shape_with(2, x.dim(1)));
  }

  int64_t earlier;
  Rotation queries;
  Rotation keys;
  // Hides the part of the window that lies before the first frame.
  Value bias;
};

Value self_attention(const Value& x, const Positions& positions, Past& past, const Weights& w,
                     const CodecTransformerConfig& c, Tolerance tolerance) {
  const std::vector<Value> qkv = query_key_value(x, w, c, tolerance);
  const Value keys = rotary(past.before(qkv[1], positions.earlier), positions.keys);
  const Value values = past.before(qkv[2], positions.earlier);
  const Value mixed =
      attention(rotary(qkv[0], positions.queries), keys, values,
                {.heads = c.heads, .kv_heads = c.kv_heads, .causal = true, .window = c.window, .bias = positions.bias});
  return linear(mixed, w["o_proj"], c.width, {.bias = false, .tolerance = tolerance});
}

}  // namespace

Value codebook(const Weights& w, std::string_view sums, int64_t size, int64_t width) {
  const Value totals = w.tensor(sums, {size, width});
  const auto make = [totals, usage = w.tensor("cluster_usage", {size})] {
    const Tensor source = make_tensor(totals);
    const Tensor counts = make_tensor(usage);
    Tensor means = Tensor::uninitialized(DType::f32, source.sizes());
    for (int64_t row = 0; row < means.size(0); ++row) {
      const float count = std::max(counts.values<float>()[row], kLeastUsage);
      std::ranges::transform(source.row(row).values<float>(), means.row(row).values<float>().begin(),
                             [count](float total) { return total / count; });
    }
    return means;
  };
  return constant(DType::f32, {size, width}, make, totals.name());
}

Value projection(const Value& x, const Weights& w, int64_t outputs, Tolerance tolerance) {
  return conv1d(x, w, outputs, 1, {.bias = false, .tolerance = tolerance});
}

Value scaled_layers(Value x, Past& past, const Weights& w, const CodecTransformerConfig& c,
                    const TransformerParts& parts) {
  const Positions positions(x, past, c);
  for (int64_t i = 0; i < c.layers; ++i) {
    const Weights layer = w["layers"][i];
    const Value attended = self_attention(parts.norm(x, layer["input_layernorm"], c.epsilon), positions, past,
                                          layer["self_attn"], c, parts.tolerance);
    x = x + attended * layer.tensor("self_attn_layer_scale.scale", {c.width});
    const Value fed = parts.feed_forward(parts.norm(x, layer["post_attention_layernorm"], c.epsilon), layer["mlp"],
                                         c.hidden, parts.tolerance);
    x = x + fed * layer.tensor("mlp_layer_scale.scale", {c.width});
  }
  return x;
}

}  // namespace voxport::qwen3
