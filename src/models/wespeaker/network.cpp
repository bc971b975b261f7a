#include "models/wespeaker/network.h"

#include "base/error.h"
#include "nn/batch_norm.h"
#include "nn/spectrum.h"

namespace voxport::wespeaker {
namespace {

constexpr Tolerance kInt8Weights{.lowest = Precision::int8, .widened = true};

// x is [batch, channels, bands, time].
Value conv_norm(const Value& x, const Weights& layer, const Weights& norm, int64_t kernel, int64_t stride,
                Tolerance tolerance = kInt8Weights) {
  const int64_t outputs = layer.size("weight", 0);
  const Value weight = layer.tensor("weight", {outputs, x.dim(1).fixed(), kernel, kernel});
  const BatchNorm folded(norm, outputs);
  const Value no_bias = constant(Tensor::zeros(DType::f32, {outputs}), weight.name() + "_bias");
  const op::Window window{.stride = stride, .pad_before = kernel / 2, .pad_after = kernel / 2};
  return conv(x, folded.weight(weight), folded.bias(no_bias), {window, window}, /*groups=*/1, tolerance);
}

Value basic_block(const Value& x, const Weights& w, int64_t stride) {
  const Value hidden = relu(conv_norm(x, w["conv1"], w["bn1"], 3, stride));
  const Value shortcut = stride == 1 ? x : conv_norm(x, w["shortcut"][0], w["shortcut"][1], 1, stride);
  return relu(conv_norm(hidden, w["conv2"], w["bn2"], 3, 1) + shortcut);
}

}  // namespace

Frames filter_bank(const Value& audio, const Value& lengths, int64_t bands) {
  const Mask frames = Mask(lengths, audio.dim(1)).after({.stride = kKaldiHopSamples}, kKaldiFrameSamples);
  return {kaldi_filter_bank(audio, bands), frames.lengths};
}

Value trunk(const Value& features, const Weights& w) {
  Value x = relu(conv_norm(unsqueeze(transpose(features), 1), w["conv1"], w["bn1"], 3, 1, kExact));
  for (int stage = 1; stage <= 4; ++stage) {
    const Weights blocks = w[fmt("layer{}", stage)];
    x = basic_block(x, blocks[0], stage == 1 ? 1 : 2);
    for (int64_t block = 1; block < blocks.count(); ++block) x = basic_block(x, blocks[block], 1);
  }
  return reshape(transpose(x, {0, 3, 1, 2}), {x.dim(0), x.dim(3), x.dim(1) * x.dim(2)});
}

Value embeddings(const Value& frames, const Value& weights, const Weights& w) {
  constexpr double kTiny = 1e-8;
  const Value total = sum(weights, -1) + kTiny;
  const Value mean = matmul(weights, frames) / total;
  const Value squares = maximum(matmul(weights, frames * frames) - mean * mean * total, 0);
  // One frame has no spread, and no degree of freedom to divide its rounding by.
  const Value deviation = sqrt(squares / maximum(total - sum(weights * weights, -1) / total, 0.01));
  return linear(concat({mean, deviation}, -1), w["seg_1"], w.size("seg_1.weight", 0), {.tolerance = {.widened = true}});
}

}  // namespace voxport::wespeaker
