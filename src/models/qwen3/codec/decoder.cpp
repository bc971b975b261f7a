#include "models/qwen3/codec/decoder.h"

#include <array>
#include <ranges>

#include "models/qwen3/codec/blocks.h"

namespace voxport::qwen3 {
namespace {

constexpr int64_t kKernel = 7;
constexpr std::array<int64_t, 3> kDilations = {1, 3, 9};
// Weights of 8 bits can be heard.
constexpr Tolerance kAudible{.lowest = Precision::fp16};

// The sum of the entries that `count` groups name, from the `first`.
Value dequantize_groups(const Value& codes, int64_t first, int64_t count, const Weights& w,
                        const CodecDecoderConfig& c) {
  Value total;
  for (int64_t i = 0; i < count; ++i) {
    const Value entries = codebook(w["vq.layers"][i]["_codebook"], "embedding_sum", c.codebook_size, c.code_width / 2);
    const Value entry = embedding(select(codes, 2, first + i), entries, kExact);
    total = total ? total + entry : entry;
  }
  w.ignore("input_proj");
  return projection(total, w["output_proj"], c.code_width, kAudible);
}

Value transformer(Value x, Past& past, const Weights& w, const CodecDecoderConfig& c) {
  x = linear(x, w["input_proj"], c.transformer.width, {.tolerance = kAudible});
  x = scaled_layers(x, past, w, c.transformer, {rms_norm, gated_feed_forward, kAudible});
  x = rms_norm(x, w["norm"], c.transformer.epsilon);
  return linear(x, w["output_proj"], c.latent_width, {.tolerance = kAudible});
}

Value convnext_block(const Value& x, Past& past, const Weights& w) {
  const int64_t width = x.dim(2).fixed();
  Value y = causal_conv(x, past, w["dwconv.conv"], width, kKernel, {.groups = width, .tolerance = kAudible});
  y = gelu(linear(layer_norm(y, w["norm"], 1e-6F), w["pwconv1"], 4 * width, {.tolerance = kAudible}));
  return x + linear(y, w["pwconv2"], width, {.tolerance = kAudible}) * w.tensor("gamma", {width});
}

Value residual_unit(const Value& x, Past& past, const Weights& w, int64_t dilation) {
  const int64_t channels = x.dim(2).fixed();
  const Value y = causal_conv(x, past, w["conv1.conv"], channels, kKernel,
                              {.dilation = dilation, .snake = w["act1"], .tolerance = kAudible});
  return x + causal_conv(y, past, w["conv2.conv"], channels, 1, {.snake = w["act2"], .tolerance = kAudible});
}

Value snake_stage(Value x, Past& past, const Weights& w, int64_t rate) {
  x = causal_upsample(x, past, w[1]["conv"], x.dim(2).fixed() / 2, 2 * rate, rate,
                      {.snake = w[0], .tolerance = kAudible});
  int64_t index = 2;
  for (const int64_t dilation : kDilations) x = residual_unit(x, past, w[index++], dilation);
  return x;
}

}  // namespace

Value codes_to_latents(const Value& codes, Past& past, const Weights& w, const CodecDecoderConfig& c) {
  const Value valid = maximum(codes, 0);
  const Value semantic = dequantize_groups(valid, 0, 1, w["quantizer.rvq_first"], c);
  const Value acoustic = dequantize_groups(valid, 1, c.groups - 1, w["quantizer.rvq_rest"], c);
  const Value x =
      causal_conv(semantic + acoustic, past, w["pre_conv.conv"], c.latent_width, 3, {.tolerance = kAudible});
  return transformer(x, past, w["pre_transformer"], c);
}

Value latents_to_waveform(const Value& latents, Past& past, const Weights& w, const CodecDecoderConfig& c) {
  Value x = latents;
  for (int64_t i = 0; i < std::ssize(c.latent_rates); ++i) {
    const int64_t rate = c.latent_rates[i];
    x = causal_upsample(x, past, w["upsample"][i]["0.conv"], c.latent_width, rate, rate, {.tolerance = kAudible});
    x = convnext_block(x, past, w["upsample"][i][1]);
  }
  const Weights layers = w["decoder"];
  x = causal_conv(x, past, layers["0.conv"], c.channels, kKernel, {.tolerance = kAudible});
  int64_t index = 1;
  for (const int64_t rate : c.rates) x = snake_stage(x, past, layers[index++]["block"], rate);
  x = causal_conv(x, past, layers[index + 1]["conv"], 1, kKernel, {.snake = layers[index], .tolerance = kAudible});
  return reshape(minimum(maximum(x, -1), 1), {x.dim(0), 1, x.dim(1)});
}

int64_t waveform_context_frames(const CodecDecoderConfig& c) {
  int64_t reach = kKernel - 1;
  for (const int64_t rate : c.rates | std::views::reverse) {
    for (const int64_t dilation : kDilations) reach += (kKernel - 1) * dilation;
    reach = ((reach + rate - 1) / rate) + 1;
  }
  reach += kKernel - 1;
  for (const int64_t rate : c.latent_rates | std::views::reverse) reach = (reach + (kKernel - 1) + rate - 1) / rate;
  return reach;
}

}  // namespace voxport::qwen3
