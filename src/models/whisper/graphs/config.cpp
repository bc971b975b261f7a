#include "models/whisper/graphs/config.h"

#include <algorithm>
#include <numeric>

#include "checkpoint/adapter.h"
#include "models/common/transformers_files.h"

namespace voxport::whisper {
namespace {

// Distilled and pruned models often keep the list of the model that they came from, which then names layers that they
// lack. As when there is no list, every head of the upper layers is a candidate.
std::vector<std::vector<int64_t>> read_alignment_heads(const Config& list, const Stack& decoder) {
  std::vector<std::vector<int64_t>> heads(decoder.layers);
  const std::vector<Config> pairs = list ? list.items() : std::vector<Config>();
  const auto add = [&](const Config& item) {
    const std::vector<int64_t> pair = item.integers();
    if (pair.size() != 2 || pair[0] < 0 || pair[0] >= decoder.layers || pair[1] < 0 || pair[1] >= decoder.heads)
      return false;
    heads[pair[0]].push_back(pair[1]);
    return true;
  };
  if (!pairs.empty() && std::ranges::all_of(pairs, add)) return heads;
  for (int64_t layer = 0; layer < decoder.layers; ++layer) {
    heads[layer].resize(layer < decoder.layers / 2 ? 0 : decoder.heads);
    std::iota(heads[layer].begin(), heads[layer].end(), 0);
  }
  return heads;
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
  tied_output = config["tie_word_embeddings"].boolean_or(true) && !checkpoint.is_adapted(kTiedOutputTable);
  encoder = read_stack(config, "encoder", "max_source_positions");
  decoder = read_stack(config, "decoder", "max_target_positions");
  alignment_heads = read_alignment_heads(checkpoint.config("generation_config.json")["alignment_heads"], decoder);
}

}  // namespace voxport::whisper
