#include "models/wav2vec2/config.h"

#include <algorithm>
#include <ranges>

#include "base/utf8.h"
#include "checkpoint/language_adapter.h"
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

void check_supported(const Config& config, const Checkpoint& checkpoint) {
  config["feat_extract_norm"].expect({"group", "layer"});
  config["feat_extract_activation"].expect({"gelu"});
  config["hidden_act"].expect({"gelu"});
  config["add_adapter"].expect({"false"});
  config["conv_pos_batch_norm"].expect({"false"});
  require(Weights(checkpoint).has("lm_head.weight"),
          "{} has no CTC head (lm_head): this {} was not fine-tuned for speech recognition", checkpoint.weights_name(),
          config["model_type"].text());
}

// A language's adapter has a head of another size than the config's. The head's shape is checked before anything is
// allocated for that many tokens.
int64_t count_outputs(const Config& config, const Checkpoint& checkpoint) {
  const Weights w(checkpoint);
  const bool is_adapted = !adapter_language(checkpoint.path()).empty();
  const int64_t count = is_adapted ? w.size("lm_head.weight", 0) : config["vocab_size"].size();
  w.tensor("lm_head.weight", {count, config["hidden_size"].size()});
  return count;
}

std::string lowered(std::string_view token) {
  std::u32string characters = to_code_points(token);
  std::ranges::transform(characters, characters.begin(), to_lower);
  return to_utf8(characters);
}

// Empty unless vocab.json is nested by language.
std::string read_language(const Config& listed, const Config& tokenizer, const Checkpoint& checkpoint) {
  const auto entries = listed.entries();
  if (entries.empty() || !entries[0].second.is_object()) return {};
  std::string language = adapter_language(checkpoint.path());
  if (language.empty()) language = tokenizer["target_lang"].text_or(entries.size() == 1 ? entries[0].first : "");
  require(!language.empty(), "vocab.json has {} languages, and tokenizer_config.json names none; give `language`",
          entries.size());
  require(listed[language].is_object(), "vocab.json has no vocabulary for the language '{}'", language);
  return language;
}

Vocabulary read_vocabulary(const Config& listed, const Config& tokenizer, int64_t count, int64_t blank,
                           const Checkpoint& checkpoint) {
  const std::string delimiter = special_token(tokenizer, "word_delimiter_token", "|");
  const std::string unknown = special_token(tokenizer, "unk_token", "<unk>");
  const bool lower_case = tokenizer["do_lower_case"].boolean_or(false);

  // The head may have outputs that no token names, and added tokens may lie past the head.
  std::vector<std::string> pieces(count);
  for (size_t id = 0; id < pieces.size(); ++id) pieces[id] = fmt("<|unused_{}|>", id);
  const auto add = [&](const std::string& token, int64_t id) {
    if (id < 0 || id >= count) return;
    pieces[id] = lower_case ? lowered(token) : token;
    if (token == delimiter) pieces[id] = "\u2581";
    if (token == unknown) pieces[id] = "<unk>";
  };
  // The added ones may have been saved with another language, so they give way.
  for (const auto& [token, id] : added_tokens(checkpoint)) add(token, id);
  for (const auto& [token, id] : listed.entries()) add(token, id.integer());
  pieces[blank] = "<blk>";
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

Settings::Settings(const Checkpoint& checkpoint) {
  const Config config = checkpoint.config("config.json");
  // First, as a model with no head has no vocabulary either.
  check_supported(config, checkpoint);
  const int64_t outputs = count_outputs(config, checkpoint);
  const Config tokenizer = checkpoint.config("tokenizer_config.json");
  Config listed = Config::parse_json(checkpoint.file("vocab.json").view(), "vocab.json");
  language = read_language(listed, tokenizer, checkpoint);
  if (!language.empty()) listed = listed[language];
  // The config's is that of one language.
  const Config own_padding = language.empty() ? Config() : listed[special_token(tokenizer, "pad_token", "<pad>")];
  blank = integer_within(own_padding ? own_padding : config["pad_token_id"], 0, outputs - 1);
  vocabulary = read_vocabulary(listed, tokenizer, outputs, blank, checkpoint);

  const Config front_end = feature_extractor_config(checkpoint);
  require(
      static_cast<bool>(front_end),
      "preprocessor_config.json is missing, so it is unknown whether audio is normalised; `base=MODEL` can supply it");
  front_end["sampling_rate"].expect({"16000"});
  normalize_audio = front_end["do_normalize"].boolean_or(true);

  model_type = config["model_type"].text();
  convolutions = read_convolutions(config);
  conv_bias = config["conv_bias"].boolean_or(false);
  conv_layer_norm = config["feat_extract_norm"].text_or("group") == "layer";
  projection_norm = model_type != "hubert" || config["feat_proj_layer_norm"].boolean_or(true);
  width = config["hidden_size"].size();
  heads = config["num_attention_heads"].size();
  hidden = config["intermediate_size"].size();
  layers = config["num_hidden_layers"].size();
  norm_first = config["do_stable_layer_norm"].boolean_or(false);
  epsilon = static_cast<float>(config["layer_norm_eps"].number_or(1e-5));
  position_kernel = config["num_conv_pos_embeddings"].size();
  position_groups = config["num_conv_pos_embedding_groups"].size();
  // transformers adds them only to blocks whose norms come first.
  adapter_width = norm_first && config["adapter_attn_dim"] ? config["adapter_attn_dim"].size() : 0;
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
