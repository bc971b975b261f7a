#include "models/kokoro/blocks.h"

#include <numbers>

namespace voxport::kokoro {
namespace {

constexpr float kEpsilon = 1e-5F;

// Each [channels].
std::pair<Value, Value> gain_and_bias(const Value& x, const Value& style, const Weights& w, Tolerance tolerance) {
  const int64_t channels = x.dim(2).fixed();
  const std::vector<Value> halves =
      split(squeeze(linear(style, w["fc"], 2 * channels, {.tolerance = tolerance}), 0), 0, 2);
  return {halves[0] + 1, halves[1]};
}

Value adain(const Value& x, const Value& style, const Weights& w, Tolerance tolerance) {
  auto [gain, bias] = gain_and_bias(x, style, w, tolerance);
  // The released weights lack these, and the makers' later code saves them.
  if (w.has("norm")) {
    bias = gain * w.tensor("norm.bias", {x.dim(2).fixed()}) + bias;
    gain = gain * w.tensor("norm.weight", {x.dim(2).fixed()});
  }
  return instance_norm(x, {}, {}, gain, bias, kEpsilon);
}

Value interleave(const Value& even, const Value& odd) {
  return reshape(concat({even, odd}, 2), even.shape_with(1, even.dim(1) * 2));
}

// A depthwise transposed convolution with three taps and a stride of two.
Value learned_doubling(const Value& x, const Weights& w) {
  const int64_t channels = x.dim(2).fixed();
  const Value taps = transpose(reshape(w.tensor("weight", {channels, 1, 3}), {channels, 3}));
  const Value next = slice(pad(x, 1, 0, 1), 1, 1, x.dim(1));
  return interleave(x * rows_of(taps, 1, 1), x * rows_of(taps, 2, 1) + next * rows_of(taps, 0, 1)) +
         w.tensor("bias", {channels});
}

}  // namespace

Value adaptive_layer_norm(const Value& x, const Value& style, const Weights& w, Tolerance tolerance) {
  const auto [gain, bias] = gain_and_bias(x, style, w, tolerance);
  return layer_norm(x, gain, bias, kEpsilon);
}

Value adain_block(const Value& x, const Value& style, const Weights& w, Tolerance tolerance) {
  constexpr double kSlope = 0.2;
  Value shortcut = w.has("conv1x1") ? conv_from_weights(x, w["conv1x1"], tolerance) : x;
  Value y = leaky_relu(adain(x, style, w["norm1"], tolerance), kSlope);
  if (w.has("pool")) {
    shortcut = interleave(shortcut, shortcut);
    y = learned_doubling(y, w["pool"]);
  }
  y = leaky_relu(adain(conv_from_weights(y, w["conv1"], tolerance), style, w["norm2"], tolerance), kSlope);
  return (conv_from_weights(y, w["conv2"], tolerance) + shortcut) * (1 / std::numbers::sqrt2);
}

Value snake_block(Value x, const Value& style, std::span<const int64_t> dilations, const Weights& w,
                  Tolerance tolerance) {
  const int64_t channels = x.dim(2).fixed();
  for (int64_t i = 0; i < std::ssize(dilations); ++i) {
    const auto layer = [&](const Value& input, int half, int64_t dilation) {
      const Value alpha = reshape(w.tensor(fmt("alpha{}.{}", half, i), {1, channels, 1}), {channels});
      const Value activated = snake(adain(input, style, w[fmt("adain{}", half)][i], tolerance), alpha, 1 / alpha);
      return conv_from_weights(activated, w[fmt("convs{}", half)][i], tolerance, dilation);
    };
    x = x + layer(layer(x, 1, dilations[i]), 2, 1);
  }
  return x;
}

}  // namespace voxport::kokoro
