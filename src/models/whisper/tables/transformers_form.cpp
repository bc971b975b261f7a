#include "models/whisper/tables/transformers_form.h"

#include <nlohmann/json.hpp>

#include "models/common/transformers_files.h"
#include "models/tasks/recognizer.h"
#include "models/whisper/vocabulary/released.h"
#include "text/unicode/language.h"

namespace voxport::whisper {
namespace {

using Json = nlohmann::ordered_json;

Json preprocessor_config(const Settings& c) {
  const int64_t samples = c.encoder.positions * kPositionSamples;
  return {{"feature_extractor_type", "WhisperFeatureExtractor"},
          {"processor_class", "WhisperProcessor"},
          {"sampling_rate", kRecognizerSampleRate},
          {"n_fft", kFftSize},
          {"hop_length", kHopSamples},
          {"feature_size", c.mels},
          {"chunk_length", samples / kRecognizerSampleRate},
          {"n_samples", samples},
          {"nb_max_frames", samples / kHopSamples},
          {"padding_side", "right"},
          {"padding_value", 0.0},
          {"return_attention_mask", false}};
}

// Not ordered: that would search 50,000 keys for each one that is added.
nlohmann::json whole_tokenizer(const ByteBpe& text, const SpecialTokens& tokens, std::span<const std::string> names) {
  using Tree = nlohmann::json;
  Tree added = Tree::array();
  for (int64_t id = tokens.end; id < tokens.count; ++id) {
    const bool is_special = id < tokens.first_timestamp();
    added.push_back({{"id", id},
                     {"content", names[id - tokens.end]},
                     {"single_word", false},
                     {"lstrip", false},
                     {"rstrip", false},
                     {"normalized", !is_special},
                     {"special", is_special}});
  }
  const std::vector<std::string> spellings = text.visible_spellings();
  Tree merges = Tree::array();
  for (const auto& [first, second] : text.merges()) merges.push_back(spellings[first] + ' ' + spellings[second]);
  Tree vocabulary = vocabulary_json(text);
  vocabulary[names[0]] = tokens.end;

  Tree marks;
  const auto mark = [&](int64_t id) -> Tree {
    const std::string& name = names[id - tokens.end];
    marks[name] = {{"id", name}, {"ids", Tree::array({id})}, {"tokens", Tree::array({name})}};
    return {{"SpecialToken", {{"id", name}, {"type_id", 0}}}};
  };
  const auto sequence = [](std::string_view id) -> Tree { return {{"Sequence", {{"id", id}, {"type_id", 0}}}}; };
  const Tree single = {mark(tokens.start), mark(tokens.no_timestamps), sequence("A"), mark(tokens.end)};
  Tree pair = single;
  pair.insert(pair.end() - 1, sequence("B"));
  const Tree bytes = {{"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", true}, {"use_regex", true}};
  return {{"version", "1.0"},
          {"added_tokens", std::move(added)},
          {"normalizer", nullptr},
          {"pre_tokenizer", bytes},
          {"post_processor",
           {{"type", "TemplateProcessing"}, {"single", single}, {"pair", pair}, {"special_tokens", marks}}},
          {"decoder", bytes},
          {"model", {{"type", "BPE"}, {"vocab", std::move(vocabulary)}, {"merges", std::move(merges)}}}};
}

Json tokenizer_config(const SpecialTokens& tokens, std::span<const std::string> names) {
  const std::span special = names.first(tokens.first_timestamp() - tokens.end);
  Json config = {{"tokenizer_class", "WhisperTokenizer"},
                 {"processor_class", "WhisperProcessor"},
                 {"add_prefix_space", false},
                 {"additional_special_tokens", std::vector(special.begin(), special.end())}};
  for (const std::string_view role : {"bos_token", "eos_token", "pad_token", "unk_token"}) config[role] = names[0];
  return config;
}

Json completed_generation_config(const Config& own, Json whole) {
  if (!own.is_object()) return whole;
  // These name the language and the task in an older way.
  if (own["forced_decoder_ids"]) {
    whole.erase("language");
    whole.erase("task");
  }
  for (const auto& [key, value] : own.entries()) {
    // The model's heads are its own list's, unless that names heads that it lacks.
    if (value && key != "alignment_heads") whole[key] = value.json();
  }
  // With this, transformers would make it anew from config.json.
  whole.erase("_from_model_config");
  return whole;
}

}  // namespace

Json generation_config(const SpecialTokens& tokens) {
  std::vector<int64_t> suppressed = tokens.suppressed;
  suppressed.push_back(tokens.start);
  for (int64_t id = tokens.translate(); id < tokens.no_timestamps; ++id) suppressed.push_back(id);
  Json config = {{"bos_token_id", tokens.end},
                 {"eos_token_id", tokens.end},
                 {"pad_token_id", tokens.end},
                 {"decoder_start_token_id", tokens.start},
                 {"prev_sot_token_id", tokens.previous()},
                 {"no_timestamps_token_id", tokens.no_timestamps},
                 {"max_initial_timestamp_index", tokens.latest_first_timestamp},
                 {"begin_suppress_tokens", {tokens.space, tokens.end}},
                 {"suppress_tokens", suppressed},
                 {"is_multilingual", tokens.multilingual()}};
  if (!tokens.multilingual()) return config;
  config["task"] = tokens.translates ? "translate" : "transcribe";
  config["task_to_id"] = {{"transcribe", tokens.transcribe()}, {"translate", tokens.translate()}};
  for (const auto& [code, id] : tokens.languages) {
    const std::string name = fmt("<|{}|>", code);
    config["lang_to_id"][name] = id;
    if (!tokens.default_language.empty() && language_code(code).value_or(code) == tokens.default_language)
      config["language"] = name;
  }
  return config;
}

Json generation_config(const SpecialTokens& tokens, const Settings& c) {
  Json config = generation_config(tokens);
  config["max_length"] = c.decoder.positions;
  for (int64_t layer = 0; layer < c.decoder.layers; ++layer) {
    for (const int64_t head : c.alignment_heads[layer]) config["alignment_heads"].push_back({layer, head});
  }
  return config;
}

nlohmann::json vocabulary_json(const ByteBpe& text) {
  nlohmann::json ids = nlohmann::json::object();
  int64_t id = 0;
  for (const std::string& spelling : text.visible_spellings()) ids[spelling] = id++;
  return ids;
}

std::map<std::string, std::string> transformers_files(const Checkpoint& checkpoint, const Settings& c,
                                                      const ByteBpe& text, const SpecialTokens& tokens) {
  const Json generation =
      completed_generation_config(checkpoint.config("generation_config.json"), generation_config(tokens, c));
  std::map<std::string, std::string> files = {{"generation_config.json", generation.dump(2) + '\n'}};
  for (const std::string name :
       {"config.json", "preprocessor_config.json", "tokenizer.json", "tokenizer_config.json"}) {
    if (checkpoint.has_file(name)) files[name] = checkpoint.text(name);
  }
  files.emplace("preprocessor_config.json", preprocessor_config(c).dump(2) + '\n');
  if (files.contains("tokenizer.json") && files.contains("tokenizer_config.json")) return files;

  const std::vector<std::string> names = special_token_names(tokens, added_tokens(checkpoint));
  files.emplace("tokenizer_config.json", tokenizer_config(tokens, names).dump(2) + '\n');
  if (!files.contains("tokenizer.json")) files["tokenizer.json"] = whole_tokenizer(text, tokens, names).dump();
  return files;
}

}  // namespace voxport::whisper
