#include "models/speecht5/config.h"

#include <algorithm>
#include <cmath>

#include "models/transformers_files.h"

namespace voxport::speecht5 {
namespace {

// Sizes that no tensor vouches for. The released model has 1876 positions and 256 samples to a frame.
constexpr int64_t kMaxPositions = 65536;
constexpr int64_t kMaxHop = 16384;

int64_t bounded(const Config& setting, int64_t lowest, int64_t highest) {
  const int64_t value = setting.integer();
  require(value >= lowest && value <= highest, "{} is {}, and must be from {} to {}", setting.where(), value, lowest,
          highest);
  return value;
}

int64_t odd_size(const Config& setting) {
  require(setting.size() % 2 == 1, "{} must be odd", setting.where());
  return setting.size();
}

Stack read_stack(const Config& config, const std::string& side, std::string_view positions) {
  return {.layers = config[side + "_layers"].size(),
          .heads = config[side + "_attention_heads"].size(),
          .hidden = config[side + "_ffn_dim"].size(),
          .positions = bounded(config[positions], 4, kMaxPositions)};
}

std::vector<std::pair<Config, Config>> side_by_side(const Config& first, const Config& second) {
  const std::vector<Config> left = first.items();
  const std::vector<Config> right = second.items();
  require(!left.empty() && left.size() == right.size(), "{} and {} must be lists of one length", first.where(),
          second.where());
  std::vector<std::pair<Config, Config>> pairs;
  pairs.reserve(left.size());
  for (size_t i = 0; i < left.size(); ++i) pairs.emplace_back(left[i], right[i]);
  return pairs;
}

HifiGanConfig read_generator(const Config& config) {
  HifiGanConfig c{.channels = config["upsample_initial_channel"].size(),
                  .slope = config["leaky_relu_slope"].number_or(0.1)};
  require(c.slope >= 0 && c.slope <= 1, "{} must be from 0 to 1", config["leaky_relu_slope"].where());
  for (const auto& [rate, kernel] : side_by_side(config["upsample_rates"], config["upsample_kernel_sizes"])) {
    c.stages.push_back({bounded(rate, 1, kMaxHop / c.hop()), bounded(kernel, rate.integer(), kMaxHop)});
  }
  for (const auto& [kernel, dilations] :
       side_by_side(config["resblock_kernel_sizes"], config["resblock_dilation_sizes"])) {
    c.blocks.push_back({odd_size(kernel)});
    for (const Config& dilation : dilations.items()) c.blocks.back().dilations.push_back(bounded(dilation, 1, kMaxHop));
  }
  return c;
}

}  // namespace

Settings::Settings(const Config& config) {
  if (const Config stated = config["architectures"]) {
    for (const Config& name : stated.items()) name.expect({kArchitecture});
  }
  config["hidden_act"].expect({"gelu"});
  width = config["hidden_size"].size();
  vocabulary = config["vocab_size"].size();
  pad_token = config["pad_token_id"].integer_or(1);
  end_token = config["eos_token_id"].integer_or(2);
  mels = config["num_mel_bins"].size();
  step_frames = config["reduction_factor"].size();
  speaker_size = config["speaker_embedding_dim"].size();
  relative_range = config["encoder_max_relative_position"].size();
  epsilon = static_cast<float>(config["layer_norm_eps"].number_or(1e-5));
  encoder = read_stack(config, "encoder", "max_text_positions");
  decoder = read_stack(config, "decoder", "max_speech_positions");
  prenet_layers = bounded(config["speech_decoder_prenet_layers"], 0, 64);
  prenet_units = config["speech_decoder_prenet_units"].size();
  prenet_keep = config["speech_decoder_prenet_dropout"].number();
  require(prenet_keep >= 0 && prenet_keep < 1, "{} must be from 0 to below 1",
          config["speech_decoder_prenet_dropout"].where());
  postnet_layers = config["speech_decoder_postnet_layers"].size();
  postnet_units = config["speech_decoder_postnet_units"].size();
  postnet_kernel = odd_size(config["speech_decoder_postnet_kernel"]);
}

VocoderSettings::VocoderSettings(const Checkpoint& vocoder, int64_t mels, const Config& front_end) {
  require(has_model_type(vocoder, "hifigan") || has_model_type(vocoder, "speecht5_hifigan"),
          "it is no HiFi-GAN as transformers saves one, with the model_type hifigan in its config.json");
  const Config config = vocoder.config("config.json");
  sample_rate = bounded(config["sampling_rate"], 1000, 384000);
  normalizes = config["normalize_before"].boolean_or(true);
  generator = read_generator(config);

  require(config["model_in_dim"].size() == mels, "it takes frames of {} mel bins, and the model makes {}",
          config["model_in_dim"].size(), mels);
  const double own = 1000 * static_cast<double>(generator.hop()) / static_cast<double>(sample_rate);
  const double wanted = front_end["hop_length"].number_or(own);
  require(std::fabs(own - wanted) <= 0.01 * wanted,
          "it takes a frame every {:.3g} ms, and the model makes one every {:.3g} ms", own, wanted);
}

}  // namespace voxport::speecht5
