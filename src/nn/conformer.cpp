#include "nn/conformer.h"

#include <cmath>

#include "nn/batch_norm.h"
#include "nn/projections.h"

namespace voxport {
namespace {

// Under one scale for a clip, its loudest frame would set the rounding of all others, and more so the longer it is.
constexpr Tolerance kOutliers{.outliers = true};

Value dense(const Value& x, const Weights& w, int64_t outputs, const ConformerConfig& c) {
  return linear(x, w, outputs, {.bias = c.bias, .tolerance = kOutliers});
}

Value pointwise(const Value& x, const Weights& w, int64_t outputs, const ConformerConfig& c) {
  return conv1d(x, w, outputs, 1, {.bias = c.bias, .tolerance = kOutliers});
}

// What the blocks share. It is computed in the graph, so no table limits the length.
struct Positions {
  Value distances;    // Relative: [2 frames, width], sines and cosines in turn, from frames - 1 down to -frames.
  Rotation rotation;  // Rotary.
};

Value column(const Value& integers) { return unsqueeze(cast(integers, DType::f32), 1); }

Positions relative_positions(const Dim& frames, int64_t width) {
  const Value rates = table(1, width / 2, [width](int64_t, int64_t pair) {
    return -std::pow(10000.0, -2 * static_cast<double>(pair) / static_cast<double>(width));
  });
  const Value angles = column(range(frames * 2, 1 - frames)) * rates;
  return {.distances = reshape(stack({sin(angles), cos(angles)}, -1), {frames * 2, width})};
}

Positions rotary_positions(const Dim& frames, const ConformerConfig& c) {
  return {.rotation = rotation(unsqueeze(range(frames), 0), c.width / c.heads, static_cast<double>(c.rotary_base))};
}

Value relative_attention(const Value& x, const Mask& mask, const Positions& positions, const Weights& w,
                         const ConformerConfig& c) {
  const int64_t size = c.width / c.heads;
  const std::vector<Value> qkv =
      project(x, {{w["linear_q"], c.width, c.bias}, {w["linear_k"], c.width, c.bias}, {w["linear_v"], c.width, c.bias}},
              kOutliers);
  const auto query = [&](std::string_view bias) {
    return qkv[0] + reshape(w.tensor(bias, {c.heads, size}), {c.width});
  };
  const Value distances = linear(unsqueeze(positions.distances, 0), w["linear_pos"], c.width, {.bias = false});
  const Value scaled = query("pos_bias_v") * (1 / std::sqrt(static_cast<double>(size)));
  const Value scores = matmul(split_heads(scaled, c.heads), transpose(split_heads(distances, c.heads)));
  return attention(query("pos_bias_u"), qkv[1], qkv[2],
                   {.heads = c.heads, .key_lengths = mask.lengths, .bias = relative_shift(scores)});
}

// GigaAM rotates the input of the projections, not the queries and keys that come out of them.
Value rotary_attention(const Value& x, const Mask& mask, const Positions& positions, const Weights& w,
                       const ConformerConfig& c) {
  const std::vector<Value> qk = project(
      rotary(x, positions.rotation), {{w["linear_q"], c.width, c.bias}, {w["linear_k"], c.width, c.bias}}, kOutliers);
  return attention(qk[0], qk[1], dense(x, w["linear_v"], c.width, c), {.heads = c.heads, .key_lengths = mask.lengths});
}

Value self_attention(const Value& x, const Mask& mask, const Positions& positions, const Weights& w,
                     const ConformerConfig& c) {
  const Value attended = (c.rotary_base > 0 ? rotary_attention : relative_attention)(x, mask, positions, w, c);
  return dense(attended, w["linear_out"], c.width, c);
}

// The norm's tensors are named `batch_norm` whatever its kind.
Value normalized_depthwise(const Value& x, const Weights& w, const ConformerConfig& c) {
  const op::Window window{.pad_before = c.kernel / 2, .pad_after = c.kernel / 2};
  const Value weight = w.tensor("depthwise_conv.weight", {c.width, 1, c.kernel});
  const Value bias =
      c.bias ? w.tensor("depthwise_conv.bias", {c.width}) : constant(Tensor::zeros(DType::f32, {c.width}));
  if (c.conv_layer_norm) return layer_norm(conv1d(x, weight, bias, window, c.width), w["batch_norm"]);
  const BatchNorm norm(w["batch_norm"], c.width);
  return conv1d(x, norm.weight(weight), norm.bias(bias), window, c.width);
}

Value convolution(const Value& x, const Mask& mask, const Weights& w, const ConformerConfig& c) {
  const Value gated = glu(pointwise(x, w["pointwise_conv1"], 2 * c.width, c));
  const Value filtered = normalized_depthwise(mask.apply(gated), w, c);
  return pointwise(silu(filtered), w["pointwise_conv2"], c.width, c);
}

Value feed_forward(const Value& x, const Weights& w, const ConformerConfig& c) {
  return dense(silu(dense(x, w["linear1"], c.hidden, c)), w["linear2"], c.width, c);
}

Value block(Value x, const Mask& mask, const Positions& positions, const Weights& w, const ConformerConfig& c) {
  x = x + 0.5 * feed_forward(layer_norm(x, w["norm_feed_forward1"]), w["feed_forward1"], c);
  x = x + self_attention(layer_norm(x, w["norm_self_att"]), mask, positions, w["self_attn"], c);
  x = x + convolution(layer_norm(x, w["norm_conv"]), mask, w["conv"], c);
  x = x + 0.5 * feed_forward(layer_norm(x, w["norm_feed_forward2"]), w["feed_forward2"], c);
  return layer_norm(x, w["norm_out"]);
}

}  // namespace

Frames conformer_encoder(const Frames& features, const Weights& w, const ConformerConfig& c) {
  auto [x, lengths] = subsample(features, w["pre_encode"], c.subsampling, c.width);
  if (c.scale_input) x = x * std::sqrt(static_cast<double>(c.width));
  const Mask mask(lengths, x.dim(1));
  const Positions positions = c.rotary_base > 0 ? rotary_positions(x.dim(1), c) : relative_positions(x.dim(1), c.width);
  w.ignore("pos_enc");
  for (int64_t i = 0; i < c.layers; ++i) x = block(x, mask, positions, w["layers"][i], c);
  return {x, lengths};
}

}  // namespace voxport
