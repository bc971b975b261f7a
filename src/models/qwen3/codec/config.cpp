#include "models/qwen3/codec/config.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "models/common/config_bounds.h"
#include "models/qwen3/codec/names.h"

namespace voxport::qwen3 {
namespace {

// Sizes that no tensor's shape bounds. The released codec has a window of 72 frames, and 1920 samples to a frame.
constexpr int64_t kMaxWindow = 4096;
constexpr int64_t kMaxUpsampling = 16384;

int64_t product(const std::vector<int64_t>& factors) {
  return std::accumulate(factors.begin(), factors.end(), int64_t{1}, std::multiplies());
}

std::vector<int64_t> read_rates(const Config& setting) {
  std::vector<int64_t> rates;
  for (const Config& rate : setting.items()) {
    rates.push_back(integer_within(rate, 2, kMaxUpsampling / product(rates)));
  }
  return rates;
}

CodecTransformerConfig read_transformer(const Config& config, std::string_view epsilon_key) {
  config["rope_scaling"].expect({});
  return {read_transformer_sizes(config, epsilon_key)};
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
      semantic_groups(integer_within(config["num_semantic_quantizers"], 1, groups - 1)),
      codebook_size(config["codebook_size"].size()),
      codebook_width(config["codebook_dim"].size()) {
  config["hidden_act"].expect({"gelu"});
  config["audio_channels"].expect({"1"});
  config["num_residual_layers"].expect({"1"});
  config["pad_mode"].expect({"constant"});
  config["use_causal_conv"].expect({"true"});
  config["use_conv_shortcut"].expect({"false"});
  std::ranges::reverse(strides);
}

CodecDecoderConfig::CodecDecoderConfig(const Config& config)
    : transformer(read_transformer(config, "rms_norm_eps")),
      groups(integer_within(config["num_quantizers"], 2, kMaxGroups)),
      codebook_size(config["codebook_size"].size()),
      code_width(config["codebook_dim"].size()),
      latent_width(config["latent_dim"].size()),
      latent_rates(read_rates(config["upsampling_ratios"])),
      channels(config["decoder_dim"].size()),
      rates(read_rates(config["upsample_rates"])) {
  config["hidden_act"].expect({"silu"});
  transformer.window = integer_within(config["sliding_window"], 1, kMaxWindow);
}

int64_t CodecDecoderConfig::frame_samples() const { return product(latent_rates) * product(rates); }

CodecConfig::CodecConfig(const Config& config)
    : sample_rate(integer_within(config["output_sample_rate"], kLowestSampleRate, kHighestSampleRate)),
      decoder(config["decoder_config"]),
      encoder(config["encoder_config"], config["encoder_valid_num_quantizers"].size()) {
  config["input_sample_rate"].expect({fmt("{}", sample_rate)});
  require(encoder.groups == decoder.groups && encoder.codebook_size == decoder.codebook_size,
          "{} makes frames of {} codes below {}, and its decoder takes {} below {}", config["encoder_config"].where(),
          encoder.groups, encoder.codebook_size, decoder.groups, decoder.codebook_size);
  // The encoder halves its rate once more after its transformer.
  const int64_t encoded_samples = 2 * product(encoder.strides);
  require(encoded_samples == decoder.frame_samples(), "a frame has {} samples in {} and {} in {}", encoded_samples,
          config["encoder_config"].where(), decoder.frame_samples(), config["decoder_config"].where());
}

}  // namespace voxport::qwen3
