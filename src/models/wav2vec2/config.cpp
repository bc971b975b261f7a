#include "models/wav2vec2/config.h"

#include <algorithm>
#include <ranges>

#include "base/utf8.h"
#include "models/common/config_bounds.h"
#include "models/common/transformers_files.h"
#include "nn/weights.h"
#include "text/unicode/characters.h"

namespace voxport::wav2vec2 {
namespace {

// tokenizer_config.json has a special token as text, or as an object that holds it.
std::string special_token(const Config& tokenizer, std::string_view key, std::string_view usual) {
  return (tokenizer[key].is_object() ? tokenizer[key]["content"] : tokenizer[key]).text_or(usual);
}

// Runs before anything else is read: a model with adapters has another kind of vocab.json, and one with no head has
// none.
Config supported_config(const Checkpoint& checkpoint) {
  Config config = checkpoint.config("config.json");
  config["feat_extract_norm"].expect({"group", "layer"});
  config["feat_extract_activation"].expect({"gelu"});
  config["hidden_act"].expect({"gelu"});
  config["add_adapter"].expect({"false"});
  config["adapter_attn_dim"].expect({});
  const Weights w(checkpoint);
  require(w.has("lm_head.weight"),
          "{} has no CTC head (lm_head): this wav2vec2 was not fine-tuned for speech recognition",
          checkpoint.weights_name());
  // Checks the size of the vocabulary against the head's shape, before anything of that size is allocated.
  w.tensor("lm_head.weight", {config["vocab_size"].size(), config["hidden_size"].size()});
  return config;
}

std::string lowered(std::string_view token) {
  std::u32string characters = to_code_points(token);
  std::ranges::transform(characters, characters.begin(), to_lower);
  return to_utf8(characters);
}

int64_t read_blank(const Config& config) {
  return integer_within(config["pad_token_id"], 0, config["vocab_size"].size() - 1);
}

Vocabulary read_vocabulary(const Config& config, const Checkpoint& checkpoint) {
  const Config tokenizer = checkpoint.config("tokenizer_config.json");
  const std::string delimiter = special_token(tokenizer, "word_delimiter_token", "|");
  const std::string unknown = special_token(tokenizer, "unk_token", "<unk>");
  const bool lower_case = tokenizer["do_lower_case"].boolean_or(false);

  std::map<std::string, int64_t> ids = added_tokens(checkpoint);
  const Config listed = Config::parse_json(checkpoint.file("vocab.json").view(), "vocab.json");
  for (const auto& [token, id] : listed.entries()) ids[token] = id.integer();

  // The head may have outputs that no token names, and added tokens may lie past the head.
  std::vector<std::string> pieces(config["vocab_size"].size());
  for (size_t id = 0; id < pieces.size(); ++id) pieces[id] = fmt("<|unused_{}|>", id);
  for (const auto& [token, id] : ids) {
    if (id < 0 || id >= std::ssize(pieces)) continue;
    pieces[id] = lower_case ? lowered(token) : token;
    if (token == delimiter) pieces[id] = "\u2581";
    if (token == unknown) pieces[id] = "<unk>";
  }
  pieces[read_blank(config)] = "<blk>";
  return Vocabulary(std::move(pieces));
}

std::vector<ConvLayer> read_convolutions(const Config& config) {
  constexpr int64_t kLongestHop = 16000;
  const std::vector<Config> channels = config["conv_dim"].items();
  const std::vector<Config> kernels = config["conv_kernel"].items();
  const std::vector<Config> strides = config["conv_stride"].items();
  require(!channels.empty() && kernels.size() == channels.size() && strides.size() == channels.size(),
          "config.json: conv_dim, conv_kernel and conv_stride differ in length");
  std::vector<ConvLayer> layers;
  int64_t hop = 1;
  for (size_t i = 0; i < channels.size(); ++i) {
    layers.push_back({channels[i].size(), kernels[i].size(), strides[i].size()});
    hop *= layers.back().stride;
    if (hop > kLongestHop) break;
  }
  checked_hop(hop, kLongestHop, config["conv_stride"]);
  return layers;
}

}  // namespace

Settings::Settings(const Checkpoint& checkpoint)
    : vocabulary(read_vocabulary(supported_config(checkpoint), checkpoint)) {
  const Config front_end = feature_extractor_config(checkpoint);
  require(
      static_cast<bool>(front_end),
      "preprocessor_config.json is missing, so it is unknown whether audio is normalised; `base=MODEL` can supply it");
  front_end["sampling_rate"].expect({"16000"});
  normalize_audio = front_end["do_normalize"].boolean_or(true);

  const Config config = checkpoint.config("config.json");
  convolutions = read_convolutions(config);
  conv_bias = config["conv_bias"].boolean_or(false);
  conv_layer_norm = config["feat_extract_norm"].text_or("group") == "layer";
  width = config["hidden_size"].size();
  heads = config["num_attention_heads"].size();
  hidden = config["intermediate_size"].size();
  layers = config["num_hidden_layers"].size();
  norm_first = config["do_stable_layer_norm"].boolean_or(false);
  epsilon = static_cast<float>(config["layer_norm_eps"].number_or(1e-5));
  position_kernel = config["num_conv_pos_embeddings"].size();
  position_groups = config["num_conv_pos_embedding_groups"].size();
  blank = read_blank(config);
}

int64_t Settings::hop() const {
  int64_t samples = 1;
  for (const ConvLayer& layer : convolutions) samples *= layer.stride;
  return samples;
}

int64_t Settings::receptive_field() const {
  int64_t samples = 1;
  for (const ConvLayer& layer : std::views::reverse(convolutions)) {
    samples = ((samples - 1) * layer.stride) + layer.kernel;
  }
  return samples;
}

}  // namespace voxport::wav2vec2
