#include "models/whisper/config.h"

#include "models/transformers_files.h"

namespace voxport::whisper {
namespace {

Stack read_stack(const Config& config, const std::string& side, std::string_view positions) {
  return {.layers = config[side + "_layers"].size(),
          .heads = config[side + "_attention_heads"].size(),
          .hidden = config[side + "_ffn_dim"].size(),
          .positions = config[positions].size()};
}

}  // namespace

Settings::Settings(const Checkpoint& checkpoint) {
  const Config front_end = feature_extractor_config(checkpoint);
  front_end["sampling_rate"].expect({"16000"});
  front_end["n_fft"].expect({"400"});
  front_end["hop_length"].expect({"160"});

  const Config config = checkpoint.config("config.json");
  config["activation_function"].expect({"gelu"});
  config["scale_embedding"].expect({"false"});
  mels = config["num_mel_bins"].size();
  width = config["d_model"].size();
  vocabulary = config["vocab_size"].size();
  tied_output = config["tie_word_embeddings"].boolean_or(true);
  encoder = read_stack(config, "encoder", "max_source_positions");
  decoder = read_stack(config, "decoder", "max_target_positions");
}

}  // namespace voxport::whisper
