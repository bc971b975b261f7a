#include "models/qwen3/codec/config.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/error.h"

namespace voxport::qwen3 {
namespace {

// Sizes that no tensor vouches for. The released codec has a window of 72 frames, and 1920 samples to a frame.
constexpr int64_t kMaxWindow = 4096;
constexpr int64_t kMaxUpsampling = 16384;

int64_t product(const std::vector<int64_t>& factors) {
  return std::accumulate(factors.begin(), factors.end(), int64_t{1}, std::multiplies());
}

std::vector<int64_t> read_rates(const Config& setting) {
  std::vector<int64_t> rates;
  for (const Config& rate : setting.items()) {
    rates.push_back(rate.size());
    require(rates.back() > 1 && product(rates) <= kMaxUpsampling, "{} must be above 1, and multiply to {} at most",
            setting.where(), kMaxUpsampling);
  }
  return rates;
}

CodecTransformerConfig read_transformer(const Config& config, std::string_view epsilon) {
  config["attention_bias"].expect({"false"});
  config["rope_scaling"].expect({});
  const int64_t heads = config["num_attention_heads"].size();
  const int64_t width = config["hidden_size"].size();
  const CodecTransformerConfig c{.layers = config["num_hidden_layers"].size(),
                                 .width = width,
                                 .hidden = config["intermediate_size"].size(),
                                 .heads = heads,
                                 .kv_heads = config["num_key_value_heads"].size_or(heads),
                                 .head_size = config["head_dim"].size_or(width / heads),
                                 .theta = config["rope_theta"].number(),
                                 .epsilon = static_cast<float>(config[epsilon].number())};
  require(c.head_size > 0 && c.head_size % 2 == 0, "{} must be even", config["head_dim"].where());
  require(c.theta >= 1, "{} must be 1 or more", config["rope_theta"].where());
  return c;
}

}  // namespace

// Its sliding_window is left unread, as it is by the makers' code on a CPU.
CodecEncoderConfig::CodecEncoderConfig(const Config& config, int64_t group_count)
    : transformer(read_transformer(config, "norm_eps")),
      filters(config["num_filters"].size()),
      first_kernel(config["kernel_size"].size()),
      residual_kernel(config["residual_kernel_size"].size()),
      last_kernel(config["last_kernel_size"].size()),
      compression(config["compress"].size()),
      strides(read_rates(config["upsampling_ratios"])),
      groups(group_count),
      semantic_groups(config["num_semantic_quantizers"].size()),
      codebook_size(config["codebook_size"].size()),
      codebook_width(config["codebook_dim"].size()) {
  config["hidden_act"].expect({"gelu"});
  config["audio_channels"].expect({"1"});
  config["num_residual_layers"].expect({"1"});
  config["pad_mode"].expect({"constant"});
  config["use_causal_conv"].expect({"true"});
  config["use_conv_shortcut"].expect({"false"});
  std::ranges::reverse(strides);
  require(semantic_groups < groups, "{} must be below {}, the number of groups",
          config["num_semantic_quantizers"].where(), groups);
}

CodecDecoderConfig::CodecDecoderConfig(const Config& config)
    : transformer(read_transformer(config, "rms_norm_eps")),
      groups(config["num_quantizers"].size()),
      codebook_size(config["codebook_size"].size()),
      code_width(config["codebook_dim"].size()),
      latent_width(config["latent_dim"].size()),
      latent_rates(read_rates(config["upsampling_ratios"])),
      channels(config["decoder_dim"].size()),
      rates(read_rates(config["upsample_rates"])) {
  config["hidden_act"].expect({"silu"});
  transformer.window = config["sliding_window"].size();
  require(transformer.window <= kMaxWindow, "{} must be {} at most", config["sliding_window"].where(), kMaxWindow);
  require(groups > 1, "{} must be 2 or more", config["num_quantizers"].where());
}

int64_t CodecDecoderConfig::frame_samples() const { return product(latent_rates) * product(rates); }

CodecConfig::CodecConfig(const Config& config)
    : sample_rate(config["output_sample_rate"].size()),
      decoder(config["decoder_config"]),
      encoder(config["encoder_config"], config["encoder_valid_num_quantizers"].size()) {
  config["input_sample_rate"].expect({fmt("{}", sample_rate)});
  // The encoder halves its rate once more after its transformer.
  const int64_t encoded_samples = 2 * product(encoder.strides);
  require(encoded_samples == decoder.frame_samples(), "a frame has {} samples in {} and {} in {}", encoded_samples,
          config["encoder_config"].where(), decoder.frame_samples(), config["decoder_config"].where());
}

}  // namespace voxport::qwen3
