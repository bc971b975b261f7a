#include "models/kokoro/settings.h"

#include <array>
#include <numeric>

#include "checkpoint/tensors/onnx_weights.h"
#include "models/common/config_bounds.h"

namespace voxport::kokoro {
namespace {

// The published graph wraps the model in two halves, and its nodes do not know that some layers are the predictor's.
// The makers saved each part from a DataParallel.
std::string makers_name(std::string name) {
  constexpr auto kPrefixes =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"encoder.", ""},
                                                                    {"decoder.decoder.", "decoder."},
                                                                    {"F0.", "predictor.F0."},
                                                                    {"N.", "predictor.N."},
                                                                    {"shared.", "predictor.shared."}});
  for (const auto& [from, to] : kPrefixes) {
    if (name.starts_with(from)) name.replace(0, from.size(), to);
  }
  return replace_all(name, ".module.", ".");
}

std::vector<int64_t> integers_within(const Config& list, int64_t highest) {
  std::vector<int64_t> numbers;
  for (const Config& item : list.items()) numbers.push_back(integer_within(item, 1, highest));
  return numbers;
}

}  // namespace

Weights model_weights(const Checkpoint& checkpoint) {
  Weights w(checkpoint, makers_name);
  for (const char* name : {"bert.pooler", "bert.embeddings.position_ids", "decoder.generator.stft"}) w.ignore(name);
  w.ignore(kOnnxConstants);
  return w;
}

Settings::Settings(const Checkpoint& checkpoint, const Weights& w)
    : tokens(w.size("text_encoder.embedding.weight", 0)),
      positions(w.size("bert.embeddings.position_embeddings.weight", 0)),
      rates{10, 6},
      dilations(3, {1, 3, 5}),
      fft_size(w["decoder.generator.conv_post"].size("weight", 0) - 2),
      divides_by_overlap(!w.has("decoder.generator.stft.istft")) {
  const Config config = checkpoint.config("config.json");
  heads = config["plbert"]["num_attention_heads"].size_or(12);
  layers = integer_within(config["plbert"]["num_hidden_layers"], 1, 100, 12);
  const Config generator = config["istftnet"];
  hop = integer_within(generator["gen_istft_hop_size"], 1, 64, 5);
  if (generator) {
    rates = integers_within(generator["upsample_rates"], 32);
    dilations.clear();
    for (const Config& block : generator["resblock_dilation_sizes"].items())
      dilations.push_back(integers_within(block, 64));
  }
  require(fft_size == 4 * hop && rates.size() == 2 && !dilations.empty() && samples_per_point() % 2 == 0,
          "its generator is not one like Kokoro's: two stages, and a Fourier transform of four hops");
}

int64_t Settings::samples_per_point() const {
  return std::accumulate(rates.begin(), rates.end(), hop, std::multiplies());
}

}  // namespace voxport::kokoro
