#include "models/sensevoice/network.h"

#include <cmath>

namespace voxport::sensevoice {
namespace {

// Joins the frames around every `skipped`-th one. Each row repeats its own first and last frame where it runs out.
Value stack_frames(const Value& x, const Value& lengths, const FrontEnd& front_end) {
  const Dim& batch = x.dim(0);
  const Dim& frames = x.dim(1);
  const Dim stacks = (frames + (front_end.skipped - 1)) / front_end.skipped;
  const Value wanted =
      unsqueeze(range(stacks) * front_end.skipped, 1) + range(front_end.stacked, -((front_end.stacked - 1) / 2));
  const Value within_row = maximum(minimum(wanted, reshape(lengths - 1, {batch, 1, 1})), 0);
  const Value row_starts = reshape(range(batch) * range(1, frames), {batch, 1, 1});
  const Value picked = gather(reshape(x, {batch * frames, x.dim(2)}), 0, row_starts + within_row);
  return reshape(picked, {batch, stacks, front_end.width()});
}

// Positions count from 1; the sines come first, then the cosines.
Value position_encoding(const Dim& frames, int64_t width) {
  const int64_t half = width / 2;
  const Value rates = table(1, half, [half](int64_t, int64_t k) {
    return std::exp(-std::log(10000.0) * static_cast<double>(k) / static_cast<double>(half - 1));
  });
  const Value angles = unsqueeze(cast(range(frames, 1), DType::f32), 1) * rates;
  return concat({sin(angles), cos(angles)}, -1);
}

// The feed-forward sequential memory: a depthwise convolution over time, added to its input.
Value memory_block(const Value& x, const Mask& mask, const Weights& w, const Settings& c) {
  const int64_t before = ((c.kernel - 1) / 2) + c.kernel_shift;
  const op::Window window{.pad_before = before, .pad_after = c.kernel - 1 - before};
  const Value real = mask.apply(x);
  return real + conv1d(real, w, c.width, c.kernel, {.window = window, .groups = c.width, .bias = false});
}

Value memory_attention(const Value& x, const Mask& mask, const Weights& w, const Settings& c) {
  const std::vector<Value> qkv = split(linear(x, w["linear_q_k_v"], 3 * c.width), -1, 3);
  const Value attended = attention(qkv[0], qkv[1], qkv[2], {.heads = c.heads, .key_lengths = mask.lengths});
  return linear(attended, w["linear_out"], c.width) + mask.apply(memory_block(qkv[2], mask, w["fsmn_block"], c));
}

Value block(Value x, const Mask& mask, const Weights& w, const Settings& c) {
  const Value attended = memory_attention(layer_norm(x, w["norm1"]), mask, w["self_attn"], c);
  // The first block changes the width, and so has no residual.
  x = x.dim(-1) == c.width ? x + attended : attended;
  const Value hidden = relu(linear(layer_norm(x, w["norm2"]), w["feed_forward.w_1"], c.hidden));
  return x + linear(hidden, w["feed_forward.w_2"], c.width);
}

Value encoder(Value x, const Mask& mask, const Weights& w, const Settings& c) {
  x = x * std::sqrt(static_cast<double>(c.width)) + position_encoding(x.dim(1), x.dim(2).fixed());
  x = block(x, mask, w["encoders0"][0], c);
  for (int64_t i = 0; i < c.blocks - 1; ++i) x = block(x, mask, w["encoders"][i], c);
  x = layer_norm(x, w["after_norm"]);
  for (int64_t i = 0; i < c.tp_blocks; ++i) x = block(x, mask, w["tp_encoders"][i], c);
  return layer_norm(x, w["tp_norm"]);
}

}  // namespace

Frames features(const Value& audio, const Value& lengths, const FrontEnd& front_end) {
  const Mask frames = Mask(lengths, audio.dim(1)).after({.stride = kKaldiHopSamples}, kKaldiFrameSamples);
  const Mask stacks = frames.after({.stride = front_end.skipped}, 1);
  const Value stacked = stack_frames(kaldi_filter_bank(audio, front_end.mels()), frames.lengths, front_end);
  const Value shift = constant(Tensor::of(front_end.shift), "cmvn.shift");
  const Value scale = constant(Tensor::of(front_end.scale), "cmvn.scale");
  return {stacks.apply((stacked + shift) * scale), stacks.lengths};
}

Value logits(const Frames& features, const Value& language, const Value& text_norm, const Weights& w,
             const Settings& c) {
  const Value emotion_and_event = broadcast(cast(range(2, 1), language.dtype()), {language.dim(0), 2});
  const Value rows = concat({unsqueeze(language, 1), emotion_and_event, unsqueeze(text_norm, 1)}, 1);
  const Value queries = embedding(rows, w.tensor("embed.weight", {kQueryRows, c.front_end.width()}), kExact);
  const Value x = concat({queries, features.values}, 1);
  const Value encoded = encoder(x, Mask(features.lengths + kQueryFrames, x.dim(1)), w["encoder"], c);
  return linear(encoded, w["ctc.ctc_lo"], c.vocabulary.size());
}

}  // namespace voxport::sensevoice
