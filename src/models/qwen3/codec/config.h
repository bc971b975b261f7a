// The sizes of the 12 Hz codec, from its config.json.
#pragma once

#include "models/qwen3/transformer.h"

namespace voxport::qwen3 {

struct CodecTransformerConfig : TransformerSizes {
  // How many frames each sees, its own included; 0 is all.
  int64_t window = 0;
};

struct CodecEncoderConfig {
  CodecEncoderConfig(const Config& config, int64_t group_count);

  CodecTransformerConfig transformer;
  int64_t filters;
  int64_t first_kernel;
  int64_t residual_kernel;
  int64_t last_kernel;
  // A residual unit narrows its channels by this factor.
  int64_t compression;
  // In the order in which they apply.
  std::vector<int64_t> strides;
  int64_t groups;
  int64_t semantic_groups;
  int64_t codebook_size;
  int64_t codebook_width;
};

struct CodecDecoderConfig {
  explicit CodecDecoderConfig(const Config& config);

  int64_t frame_samples() const;

  CodecTransformerConfig transformer;
  int64_t groups;
  int64_t codebook_size;
  // Twice the width of a codebook.
  int64_t code_width;
  int64_t latent_width;
  // Of the ConvNeXt stages, which keep the width.
  std::vector<int64_t> latent_rates;
  int64_t channels;
  // Of the Snake stages, each of which halves the channels.
  std::vector<int64_t> rates;
};

struct CodecConfig {
  explicit CodecConfig(const Config& config);

  int64_t sample_rate;
  CodecDecoderConfig decoder;
  CodecEncoderConfig encoder;
};

}  // namespace voxport::qwen3
