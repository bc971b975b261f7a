#include "models/speecht5/config.h"

#include <algorithm>
#include <cmath>

#include "models/common/config_bounds.h"
#include "models/common/transformers_files.h"

namespace voxport::speecht5 {
namespace {

// The released vocoder has 256 samples to a frame.
constexpr int64_t kMaxHop = 16384;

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
                  .slope = number_within(config["leaky_relu_slope"], 0, 1, 0.1)};
  for (const auto& [rate, kernel] : side_by_side(config["upsample_rates"], config["upsample_kernel_sizes"])) {
    c.stages.push_back({integer_within(rate, 1, kMaxHop / c.hop()), integer_within(kernel, rate.integer(), kMaxHop)});
  }
  for (const auto& [kernel, dilations] :
       side_by_side(config["resblock_kernel_sizes"], config["resblock_dilation_sizes"])) {
    c.blocks.push_back({odd_size(kernel)});
    for (const Config& dilation : dilations.items())
      c.blocks.back().dilations.push_back(integer_within(dilation, 1, kMaxHop));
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
  pad_token = integer_within(config["pad_token_id"], 0, vocabulary - 1, 1);
  end_token = integer_within(config["eos_token_id"], 0, vocabulary - 1, 2);
  mels = config["num_mel_bins"].size();
  step_frames = config["reduction_factor"].size();
  speaker_size = config["speaker_embedding_dim"].size();
  relative_range = config["encoder_max_relative_position"].size();
  epsilon = static_cast<float>(config["layer_norm_eps"].number_or(1e-5));
  encoder = read_stack(config, "encoder", "max_text_positions");
  decoder = read_stack(config, "decoder", "max_speech_positions");
  prenet_layers = integer_within(config["speech_decoder_prenet_layers"], 0, 64);
  prenet_units = config["speech_decoder_prenet_units"].size();
  prenet_keep = config["speech_decoder_prenet_dropout"].number();
  require(prenet_keep >= 0 && prenet_keep < 1, "{} is {}; expected a number from 0 to below 1",
          config["speech_decoder_prenet_dropout"].where(), prenet_keep);
  postnet_layers = config["speech_decoder_postnet_layers"].size();
  postnet_units = config["speech_decoder_postnet_units"].size();
  postnet_kernel = odd_size(config["speech_decoder_postnet_kernel"]);
}

VocoderSettings::VocoderSettings(const Checkpoint& vocoder, int64_t mels, const Config& front_end) {
  require(has_model_type(vocoder, "hifigan") || has_model_type(vocoder, "speecht5_hifigan"),
          "it is no HiFi-GAN as transformers saves one, with the model_type hifigan in its config.json");
  const Config config = vocoder.config("config.json");
  sample_rate = integer_within(config["sampling_rate"], kLowestSampleRate, kHighestSampleRate);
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
