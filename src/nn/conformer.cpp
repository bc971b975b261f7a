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
  Value band;         // Added to the scores at those distances, [2 frames], if the context is limited.
  Rotation rotation;  // Rotary.
};

Value column(const Value& integers) { return unsqueeze(cast(integers, DType::f32), 1); }

// `offsets` are those of a key from its query.
Value band_of(const Value& offsets, const AttentionContext& context) {
  if (!context.left && !context.right) return {};
  const Value before = context.left ? less(-*context.left - 1, offsets) : Value();
  const Value after = context.right ? less(offsets, *context.right + 1) : Value();
  const Value visible = before && after ? logical_and(before, after) : before ? before : after;
  return where(visible, scalar(0, DType::f32), kMaskedScore);
}

Positions relative_positions(const Dim& frames, const ConformerConfig& c) {
  const int64_t width = c.width;
  const Value rates = table(1, width / 2, [width](int64_t, int64_t pair) {
    return -std::pow(10000.0, -2 * static_cast<double>(pair) / static_cast<double>(width));
  });
  const Value offsets = range(frames * 2, 1 - frames);
  const Value angles = column(offsets) * rates;
  return {.distances = reshape(stack({sin(angles), cos(angles)}, -1), {frames * 2, width}),
          .band = band_of(offsets, c.context)};
}

Positions rotary_positions(const Dim& frames, const ConformerConfig& c) {
  return {.rotation = rotation(unsqueeze(range(frames), 0), c.width / c.heads, static_cast<double>(c.rotary_base))};
}

// As in NeMo, the first frame is one more key of every query, also where the band has it already. That key is scored
// without positions and without `content_bias` [width]. The first query is a plain one, and sees every frame.
Value with_global_token(const std::vector<Value>& qkv, const Value& content_bias, const Value& by_position,
                        const Mask& mask, const ConformerConfig& c) {
  const auto first = [](const Value& x) { return slice(x, 1, 0, 1); };
  const int64_t size = c.width / c.heads;
  const Value undone =
      sum(split_heads(first(qkv[1]) * content_bias, c.heads), 3) * (-1 / std::sqrt(static_cast<double>(size)));
  const Value bias = concat({broadcast(undone, by_position.shape_with(3, 1)), by_position}, 3);
  const Value local =
      attention(qkv[0] + content_bias, concat({first(qkv[1]), qkv[1]}, 1), concat({first(qkv[2]), qkv[2]}, 1),
                {.heads = c.heads, .key_lengths = mask.lengths + 1, .bias = bias});
  const Value global = attention(first(qkv[0]), qkv[1], qkv[2], {.heads = c.heads, .key_lengths = mask.lengths});
  const Value is_later = column(minimum(range(local.dim(1)), 1));
  return local * is_later + global * (1 - is_later);
}

Value relative_attention(const Value& x, const Mask& mask, const Positions& positions, const Weights& w,
                         const ConformerConfig& c) {
  const int64_t size = c.width / c.heads;
  const std::vector<Value> qkv =
      project(x, {{w["linear_q"], c.width, c.bias}, {w["linear_k"], c.width, c.bias}, {w["linear_v"], c.width, c.bias}},
              kOutliers);
  const auto bias = [&](std::string_view name) { return reshape(w.tensor(name, {c.heads, size}), {c.width}); };
  const Value distances = linear(unsqueeze(positions.distances, 0), w["linear_pos"], c.width, {.bias = false});
  const Value scaled = (qkv[0] + bias("pos_bias_v")) * (1 / std::sqrt(static_cast<double>(size)));
  const Value scores = matmul(split_heads(scaled, c.heads), transpose(split_heads(distances, c.heads)));
  const Value by_position = relative_shift(positions.band ? scores + positions.band : scores);
  if (c.context.global_token) return with_global_token(qkv, bias("pos_bias_u"), by_position, mask, c);
  return attention(qkv[0] + bias("pos_bias_u"), qkv[1], qkv[2],
                   {.heads = c.heads, .key_lengths = mask.lengths, .bias = by_position});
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
  const Positions positions = c.rotary_base > 0 ? rotary_positions(x.dim(1), c) : relative_positions(x.dim(1), c);
  w.ignore("pos_enc");
  for (int64_t i = 0; i < c.layers; ++i) x = block(x, mask, positions, w["layers"][i], c);
  return {x, lengths};
}

}  // namespace voxport
