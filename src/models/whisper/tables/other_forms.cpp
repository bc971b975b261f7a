#include "models/whisper/tables/other_forms.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "checkpoint/adapter.h"
#include "models/common/transformers_files.h"
#include "models/whisper/tables/released_heads.h"
#include "models/whisper/tables/renamed_tensors.h"
#include "models/whisper/tables/table_layouts.h"
#include "models/whisper/tables/tensor_names.h"
#include "models/whisper/tables/transformers_form.h"
#include "models/whisper/vocabulary/released.h"

namespace voxport::whisper {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kEndOfText = "<|endoftext|>";

int64_t size_in(const StoredTensors& tensors, std::string_view name, size_t axis) {
  const auto found = tensors.find(name);
  require(found != tensors.end() && axis < found->second.sizes.size(),
          "it lacks the tensor that transformers calls {}; the file is incomplete", name);
  return found->second.sizes[axis];
}

int64_t heads_of(const Checkpoint& checkpoint, Form form, const std::string& side, int64_t width) {
  // In every released model.
  constexpr int64_t kHeadWidth = 64;
  if (form == Form::ctranslate2) {
    const auto found = checkpoint.tensors().find(side + "/num_heads");
    require(found != checkpoint.tensors().end() && found->second.sizes.empty(), "it lacks {}/num_heads", side);
    return found->second.load().to(DType::i64).values<int64_t>()[0];
  }
  const Config settings = checkpoint.inner_settings();
  const Config sizes = form == Form::ggml ? settings : settings["dims"];
  return sizes[side == "encoder" ? "n_audio_head" : "n_text_head"].size_or(width / kHeadWidth);
}

// Shapes are trusted before headers: whisper.cpp's converter writes a generation setting as the count of positions.
Json network_config(const Checkpoint& checkpoint, Form form, const StoredTensors& tensors) {
  const int64_t width = size_in(tensors, kTiedTokenTable, 1);
  Json config = {{"model_type", "whisper"},
                 {"architectures", {"WhisperForConditionalGeneration"}},
                 {"is_encoder_decoder", true},
                 {"vocab_size", size_in(tensors, kTiedTokenTable, 0)},
                 {"d_model", width},
                 {"num_mel_bins", size_in(tensors, "model.encoder.conv1.weight", 1)},
                 {"max_source_positions", size_in(tensors, "model.encoder.embed_positions.weight", 0)},
                 {"max_target_positions", size_in(tensors, "model.decoder.embed_positions.weight", 0)},
                 {"tie_word_embeddings", !tensors.contains(kTiedOutputTable)}};
  for (const std::string side : {"encoder", "decoder"}) {
    config[side + "_layers"] = count_layers(tensors, fmt("model.{}.layers.", side));
    config[side + "_attention_heads"] = heads_of(checkpoint, form, side, width);
    config[side + "_ffn_dim"] = size_in(tensors, fmt("model.{}.layers.0.fc1.weight", side), 0);
  }
  return config;
}

struct Vocabulary {
  ByteBpe text;
  SpecialTokens tokens;
  // Of special tokens, if the form has them.
  std::map<std::string, int64_t> names;
};

std::vector<std::string> texts_of(const Config& list) {
  std::vector<std::string> texts;
  for (const Config& item : list.items()) texts.push_back(item.text());
  return texts;
}

// Older converters wrote a token on each line.
std::vector<std::string> ctranslate2_tokens(const Checkpoint& checkpoint) {
  if (checkpoint.has_file("vocabulary.json")) return texts_of(checkpoint.config("vocabulary.json"));
  require(checkpoint.has_file("vocabulary.txt"), "its vocabulary.json is missing; it belongs beside {}",
          checkpoint.weights_name());
  const std::string text = checkpoint.text("vocabulary.txt");
  std::vector<std::string_view> lines = split(text, '\n');
  while (!lines.empty() && trim(lines.back()).empty()) lines.pop_back();
  std::ranges::transform(lines, lines.begin(), trim);
  return {lines.begin(), lines.end()};
}

Vocabulary ctranslate2_vocabulary(const Checkpoint& checkpoint, int64_t count) {
  const std::vector<std::string> all = ctranslate2_tokens(checkpoint);
  require(std::ssize(all) == count, "its vocabulary lists {} tokens, but its weights are for {}", all.size(), count);
  const auto id_of = [&](std::string_view name) -> int64_t {
    const auto found = std::ranges::find(all, name);
    require(found != all.end(), "its vocabulary lacks {}", name);
    return found - all.begin();
  };
  SpecialTokens tokens{.count = count,
                       .end = id_of(kEndOfText),
                       .start = id_of("<|startoftranscript|>"),
                       .no_timestamps = id_of("<|notimestamps|>")};
  const ByteBpe text = ByteBpe::from_visible_spellings(std::span(all).first(tokens.end));
  // English-only models list languages too. Of a vocabulary of another size, only that list tells.
  const Config listed = checkpoint.config("config.json")["lang_ids"];
  const bool multilingual =
      released_text_tokens(count) ? count >= kMultilingualCount : listed && !listed.items().empty();
  std::map<std::string, int64_t> names;
  for (int64_t id = tokens.end; id < count; ++id) {
    names[all[id]] = id;
    if (multilingual && id > tokens.start && id < tokens.translate())
      tokens.languages.emplace_back(without_marks(all[id]), id);
  }
  tokens.suppressed = non_speech_tokens(text);
  return {text, tokens, names};
}

// None unless the checkpoint, or its base, has a tokenizer whose text tokens are the model's.
std::optional<int64_t> text_tokens_beside(const Checkpoint& checkpoint, int64_t count) {
  const std::map<std::string, int64_t> named = added_tokens(checkpoint);
  const auto start = named.find("<|startoftranscript|>");
  if (start == named.end() || released_text_tokens(count).value_or(start->second - 1) != start->second - 1)
    return std::nullopt;
  return start->second - 1;
}

std::string released_tokenizer(int64_t count) {
  return count >= kMultilingualCount ? "openai/whisper-tiny" : "openai/whisper-tiny.en";
}

ByteBpe text_of(const Checkpoint& checkpoint, Form form, int64_t count) {
  if (form == Form::ggml) {
    std::vector<std::string> tokens = texts_of(checkpoint.inner_settings()["tokens"]);
    tokens.erase(std::ranges::find(tokens, kEndOfText), tokens.end());
    return ByteBpe(std::move(tokens));
  }
  const std::optional<int64_t> size = text_tokens_beside(checkpoint, count);
  if (size) return ByteBpe::from_checkpoint(checkpoint, *size);
  require(added_tokens(checkpoint).empty(), "the tokenizer beside it, or its base's, is not for its {} tokens", count);
  fail("it has no tokenizer; `base={}` supplies that of OpenAI's models", released_tokenizer(count));
}

Vocabulary vocabulary_of(const Checkpoint& checkpoint, Form form, int64_t count) {
  if (form == Form::ctranslate2) return ctranslate2_vocabulary(checkpoint, count);
  const ByteBpe text = text_of(checkpoint, form, count);
  SpecialTokens tokens = released_special_tokens(count, text.size());
  tokens.suppressed = non_speech_tokens(text);
  return {text, tokens};
}

// One that lies beside a loose file counts only with the config of a model of the same sizes.
Config stated_generation_config(const Checkpoint& checkpoint, Form form, const Json& network) {
  if (Config sidecar = checkpoint.config(checkpoint.weights_name() + std::string(kGgmlSidecar))) return sidecar;
  const Config beside = checkpoint.config("config.json");
  const auto is_same = [&](const char* key) { return beside[key].json() == network[key]; };
  const bool belongs =
      form == Form::ctranslate2 || std::ranges::all_of(std::array{"d_model", "decoder_layers", "vocab_size"}, is_same);
  return belongs ? checkpoint.config("generation_config.json") : Config();
}

// What the files state comes before what OpenAI's models have.
Json generation_config_of(const Checkpoint& checkpoint, Form form, const Json& network, const SpecialTokens& tokens) {
  Json config = generation_config(tokens);
  config["max_length"] = network["max_target_positions"];
  config.erase("task");
  const ModelSizes sizes{network["d_model"], network["decoder_layers"], tokens.count};
  if (const auto heads = released_alignment_heads(sizes, checkpoint.weights_name()); !heads.empty())
    config["alignment_heads"] = heads;
  const auto take = [&](const std::string& key, const Config& value) {
    if (!value) return;
    config[key] = value.json();
    // Read here, an error names the file that has the list.
    if (key == "suppress_tokens") config[key] = value.integers();
    if (key == "alignment_heads") std::ranges::for_each(value.items(), &Config::integers);
  };
  const Config stated = stated_generation_config(checkpoint, form, network);
  for (const std::string key : {"language", "task", "forced_decoder_ids", "suppress_tokens",
                                "max_initial_timestamp_index", "alignment_heads"}) {
    take(key, stated[key]);
  }
  if (form == Form::ctranslate2) {
    const Config own = checkpoint.config("config.json");
    take("suppress_tokens", own["suppress_ids"]);
    take("alignment_heads", own["alignment_heads"]);
  }
  return config;
}

}  // namespace

bool is_in_other_form(const Checkpoint& checkpoint) { return form_of(checkpoint) != Form::transformers; }

Checkpoint in_transformers_form(const Checkpoint& checkpoint) {
  const Form form = form_of(checkpoint);
  if (form == Form::transformers) return checkpoint;
  StoredTensors tensors = renamed_tensors(checkpoint, form);
  Json config = network_config(checkpoint, form, tensors);
  const auto [text, tokens, names] = vocabulary_of(checkpoint, form, config["vocab_size"]);
  const Json generation = generation_config_of(checkpoint, form, config, tokens);
  for (const char* key : {"bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"})
    config[key] = generation[key];
  return checkpoint.presented_as(std::move(tensors), {{"config.json", config.dump(2) + '\n'},
                                                      {"generation_config.json", generation.dump()},
                                                      {"vocab.json", vocabulary_json(text).dump()},
                                                      {"added_tokens.json", nlohmann::json(names).dump()}});
}

std::string model_with_its_tokenizer(const Checkpoint& checkpoint) {
  if (form_of(checkpoint) != Form::openai) return {};
  const int64_t count = size_in(renamed_tensors(checkpoint, Form::openai), kTiedTokenTable, 0);
  return released_text_tokens(count) && !text_tokens_beside(checkpoint, count) ? released_tokenizer(count) : "";
}

}  // namespace voxport::whisper
