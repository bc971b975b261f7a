#include "models/qwen3/codec/encoder.h"

#include "models/qwen3/codec/blocks.h"

namespace voxport::qwen3 {
namespace {

Value elu(const Value& x) { return relu(x) + (exp(minimum(x, 0)) - 1); }

// Zeros in front make it causal, and zeros behind complete the last stride.
Value padded_conv(const Value& x, const Weights& w, int64_t outputs, int64_t kernel, int64_t stride = 1) {
  return conv1d(x, w["conv"], outputs, kernel,
                {.window = {.stride = stride, .pad_before = kernel - stride, .pad_after = stride - 1}});
}

Value residual_unit(const Value& x, const Weights& w, const CodecEncoderConfig& c) {
  const int64_t channels = x.dim(2).fixed();
  const Value narrow = padded_conv(elu(x), w[1], channels / c.compression, c.residual_kernel);
  return x + padded_conv(elu(narrow), w[3], channels, 1);
}

// The layers are numbered with the activations among them.
Value convolutions(const Value& audio, const Weights& w, const CodecEncoderConfig& c) {
  Value x = padded_conv(unsqueeze(audio, 2), w[0], c.filters, c.first_kernel);
  int64_t index = 1;
  for (const int64_t stride : c.strides) {
    x = residual_unit(x, w[index]["block"], c);
    x = padded_conv(elu(x), w[index + 2], 2 * x.dim(2).fixed(), 2 * stride, stride);
    index += 3;
  }
  return padded_conv(elu(x), w[index + 1], c.transformer.width, c.last_kernel);
}

Value feed_forward(const Value& x, const Weights& w, int64_t hidden, Tolerance tolerance) {
  const LinearOptions options{.bias = false, .tolerance = tolerance};
  return linear(gelu(linear(x, w["fc1"], hidden, options)), w["fc2"], x.dim(2).fixed(), options);
}

// This convolution alone is padded with copies of the frames at its ends.
Value halve_rate(const Value& x, const Weights& w) {
  const Value last = range(1, x.dim(1) - 1);
  const Value padded = gather(x, 1, minimum(maximum(range(x.dim(1) + 3, -2), 0), last));
  return conv1d(padded, w["conv"], x.dim(2).fixed(), 4, {.window = {.stride = 2}, .bias = false});
}

// The nearest entry e to x is the one with the largest x.e - e.e / 2.
Value nearest(const Value& x, const Value& entries) {
  const Value half_norms = squeeze(sum(entries * entries, 1), 1) * 0.5;
  return argmax(linear(x, entries) - half_norms);
}

// Each group names the entry nearest to what those before it left over.
void quantize_groups(const Value& latents, int64_t count, const Weights& w, const CodecEncoderConfig& c,
                     std::vector<Value>& codes) {
  Value rest = c.codebook_width == c.transformer.width ? latents
                                                       : projection(latents, w["input_proj"], c.codebook_width, kExact);
  for (int64_t i = 0; i < count; ++i) {
    const Value entries = codebook(w["layers"][i]["codebook"], "embed_sum", c.codebook_size, c.codebook_width);
    rest = rest - embedding(codes.emplace_back(nearest(rest, entries)), entries);
  }
  // More codebooks were trained than are used.
  w.ignore("layers");
  w.ignore("output_proj");
}

}  // namespace

Value audio_to_codes(const Value& audio, const Weights& w, const CodecEncoderConfig& c) {
  Past none;
  Value x = convolutions(audio, w["encoder.layers"], c);
  x = scaled_layers(x, none, w["encoder_transformer"], c.transformer, {layer_norm, feed_forward, kExact});
  x = halve_rate(x, w["downsample"]);
  std::vector<Value> codes;
  quantize_groups(x, c.semantic_groups, w["quantizer.semantic_residual_vector_quantizer"], c, codes);
  quantize_groups(x, c.groups - c.semantic_groups, w["quantizer.acoustic_residual_vector_quantizer"], c, codes);
  return stack(codes, 2);
}

}  // namespace voxport::qwen3
