#include "models/wav2vec2/network.h"

#include "nn/projections.h"

namespace voxport::wav2vec2 {
namespace {

// In the released base model, some inputs of the Transformer's layers are hundreds of times their deviation.
constexpr Tolerance kOutliers{.outliers = true};

// Zero mean and unit variance over time, for each channel.
Value standardize(const Value& x, const Mask& mask, float epsilon, const Value& gain = {}, const Value& bias = {}) {
  return instance_norm(x, mask.real, maximum(mask.counts(), 1), gain, bias, epsilon);
}

// One convolution of the feature encoder; `mask` is that of its result.
Value feature_layer(Value x, const Mask& mask, size_t index, const Weights& w, const Settings& c) {
  const auto [channels, kernel, stride] = c.convolutions[index];
  const Tolerance tolerance = index == 0 ? kExact : Tolerance{};
  x = conv1d(x, w["conv"], channels, kernel,
             {.window = {.stride = stride}, .bias = c.conv_bias, .tolerance = tolerance});
  if (c.conv_layer_norm) {
    x = layer_norm(x, w["layer_norm"]);
  } else if (index == 0) {
    const Value gain = w.tensor("layer_norm.weight", {channels});
    x = standardize(x, mask, 1e-5F, gain, w.tensor("layer_norm.bias", {channels}));
  }
  return gelu(x);
}

Value position_convolution(const Value& x, const Weights& w, const Settings& c) {
  const Value weight = w.tensor("weight", {c.width, c.width / c.position_groups, c.position_kernel});
  const op::Window window{.pad_before = c.position_kernel / 2, .pad_after = (c.position_kernel - 1) / 2};
  return gelu(conv1d(x, weight, w.tensor("bias", {c.width}), window, c.position_groups));
}

Value self_attention(const Value& x, const Mask& mask, const Weights& w, const Settings& c) {
  const std::vector<Value> qkv =
      project(x, {{w["q_proj"], c.width}, {w["k_proj"], c.width}, {w["v_proj"], c.width}}, kOutliers);
  return linear(attention(qkv[0], qkv[1], qkv[2], {.heads = c.heads, .key_lengths = mask.lengths}), w["out_proj"],
                c.width);
}

Value feed_forward(const Value& x, const Weights& w, const Settings& c) {
  const Value hidden = gelu(linear(x, w["intermediate_dense"], c.hidden, {.tolerance = kOutliers}));
  return linear(hidden, w["output_dense"], c.width, {.tolerance = kOutliers});
}

// Its layers are small, and all that tells one language from another.
Value adapter(const Value& x, const Weights& w, const Settings& c) {
  const Value hidden = relu(linear(layer_norm(x, w["norm"]), w["linear_1"], c.adapter_width, {.tolerance = kExact}));
  return linear(hidden, w["linear_2"], c.width, {.tolerance = kExact});
}

Value transformer_layer(Value x, const Mask& mask, const Weights& w, const Settings& c) {
  if (c.norm_first) {
    x = x + self_attention(layer_norm(x, w["layer_norm"], c.epsilon), mask, w["attention"], c);
    x = x + feed_forward(layer_norm(x, w["final_layer_norm"], c.epsilon), w["feed_forward"], c);
    return c.adapter_width > 0 ? x + adapter(x, w["adapter_layer"], c) : x;
  }
  x = layer_norm(x + self_attention(x, mask, w["attention"], c), w["layer_norm"], c.epsilon);
  return layer_norm(x + feed_forward(x, w["feed_forward"], c), w["final_layer_norm"], c.epsilon);
}

Value encoder(Value x, const Mask& mask, const Weights& w, const Settings& c) {
  x = mask.apply(x);
  x = x + position_convolution(x, w["pos_conv_embed.conv"], c);
  if (!c.norm_first) x = layer_norm(x, w["layer_norm"], c.epsilon);
  for (int64_t i = 0; i < c.layers; ++i) x = transformer_layer(x, mask, w["layers"][i], c);
  return c.norm_first ? layer_norm(x, w["layer_norm"], c.epsilon) : x;
}

}  // namespace

Frames logits(const Value& audio, const Value& lengths, const Weights& weights, const Settings& c) {
  const Weights w = weights[c.model_type];
  w.ignore("masked_spec_embed");
  Mask mask(lengths, audio.dim(1));
  Value x = unsqueeze(audio, -1);
  if (c.normalize_audio) x = standardize(x, mask, 1e-7F);
  for (size_t i = 0; i < c.convolutions.size(); ++i) {
    mask = mask.after({.stride = c.convolutions[i].stride}, c.convolutions[i].kernel);
    x = feature_layer(x, mask, i, w["feature_extractor.conv_layers"][static_cast<int64_t>(i)], c);
  }
  if (c.projection_norm) x = layer_norm(x, w["feature_projection.layer_norm"], c.epsilon);
  x = linear(x, w["feature_projection.projection"], c.width);
  return {linear(encoder(x, mask, w["encoder"], c), weights["lm_head"], c.vocabulary.size()), mask.lengths};
}

}  // namespace voxport::wav2vec2
