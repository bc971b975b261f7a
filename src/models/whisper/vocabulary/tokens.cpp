#include "models/whisper/vocabulary/tokens.h"

#include <algorithm>

#include "models/common/config_bounds.h"
#include "models/common/transformers_files.h"
#include "text/unicode/language.h"

namespace voxport::whisper {
namespace {

// Older fine-tunes have no generation config; their tokenizer still names the special tokens.
std::map<std::string, int64_t> named_tokens(const Checkpoint& checkpoint, const Config& generation) {
  const Config languages = generation["lang_to_id"];
  if (!languages || !generation["no_timestamps_token_id"]) return added_tokens(checkpoint);
  std::map<std::string, int64_t> ids = {{"<|notimestamps|>", generation["no_timestamps_token_id"].size()}};
  for (const auto& [token, id] : languages.entries()) ids[token] = id.integer();
  return ids;
}

// As in transformers, `language` and `task` count before the older `forced_decoder_ids`: pairs of a place and a token.
void read_trained_task(const Config& generation, const Config& config, SpecialTokens& tokens) {
  const std::string task = without_marks(generation["task"].text_or(""));
  require(task.empty() || task == "transcribe" || task == "translate",
          "{} is '{}', where transcribe or translate belongs", generation["task"].where(), task);
  tokens.translates = task == "translate";
  tokens.default_language = language_code(without_marks(generation["language"].text_or(""))).value_or("");
  if (generation["task"] || generation["language"]) return;

  const Config saved = generation["forced_decoder_ids"];
  const Config forced = saved ? saved : config["forced_decoder_ids"];
  for (const Config& pair : forced ? forced.items() : std::vector<Config>()) {
    const std::vector<Config> fields = pair.items();
    require(fields.size() == 2, "{} is not a place and a token", pair.where());
    const int64_t token = fields[1].integer_or(-1);
    tokens.translates |= token == tokens.translate();
    const auto language = std::ranges::find(tokens.languages, token, &std::pair<std::string, int64_t>::second);
    // The makers' own config.json forces English, and fine-tunes for any language inherit that.
    if (language != tokens.languages.end() && (saved || language->first != "en"))
      tokens.default_language = language_code(language->first).value_or(language->first);
  }
}

SpecialTokens validated(SpecialTokens tokens) {
  const auto among_specials = [&](const auto& language) {
    return language.second > tokens.start && language.second < tokens.translate();
  };
  require(tokens.end > tokens.space && tokens.start > tokens.end && tokens.translate() > tokens.start &&
              tokens.first_timestamp() < tokens.count && std::ranges::all_of(tokens.languages, among_specials),
          "the special tokens (end {}, start {}, no timestamps {}) do not fit a Whisper vocabulary of {}", tokens.end,
          tokens.start, tokens.no_timestamps, tokens.count);
  std::erase_if(tokens.suppressed, [&](int64_t token) { return token < 0 || token >= tokens.end; });
  std::ranges::sort(tokens.languages, {}, &std::pair<std::string, int64_t>::second);
  return tokens;
}

}  // namespace

std::string without_marks(std::string_view token) { return replace_all(replace_all(token, "<|", ""), "|>", ""); }

SpecialTokens SpecialTokens::from_checkpoint(const Checkpoint& checkpoint) {
  const Config config = checkpoint.config("config.json");
  const Config generation = checkpoint.config("generation_config.json");
  const std::map<std::string, int64_t> named = named_tokens(checkpoint, generation);
  const auto no_timestamps = named.find("<|notimestamps|>");
  require(no_timestamps != named.end() || generation["no_timestamps_token_id"],
          "neither generation_config.json nor a tokenizer names the special tokens; `base=MODEL` can supply them");

  SpecialTokens tokens{.count = config["vocab_size"].size(),
                       .end = config["eos_token_id"].size(),
                       .start = config["decoder_start_token_id"].size(),
                       .no_timestamps = no_timestamps != named.end() ? no_timestamps->second
                                                                     : generation["no_timestamps_token_id"].size()};
  if (generation["is_multilingual"].boolean_or(tokens.count >= kMultilingualCount)) {
    for (const auto& [token, id] : named) {
      if (id > tokens.start && id < tokens.translate()) tokens.languages.emplace_back(without_marks(token), id);
    }
    read_trained_task(generation, config, tokens);
  }
  if (const Config list = generation["suppress_tokens"] ? generation["suppress_tokens"] : config["suppress_tokens"]) {
    tokens.suppressed = list.integers();
  }
  tokens.latest_first_timestamp =
      integer_within(generation["max_initial_timestamp_index"], 0, INT16_MAX, tokens.latest_first_timestamp);
  return validated(std::move(tokens));
}

SpecialTokens SpecialTokens::from_metadata(const Metadata& metadata) {
  SpecialTokens tokens{.count = metadata.integer("n_vocab"),
                       .end = metadata.integer("eot"),
                       .start = metadata.integer("sot"),
                       .no_timestamps = metadata.integer("no_timestamps"),
                       .space = metadata.integer("blank_id"),
                       .default_language = metadata.text_or("default_language", ""),
                       .translates = metadata.text_or("default_task", "") == "translate"};
  if (metadata.integer("is_multilingual") != 0) {
    const std::vector<int64_t> ids = metadata.integers("all_language_tokens", tokens.count);
    const std::vector<std::string_view> codes = split(metadata.text("all_language_codes"), ',');
    require(ids.size() == codes.size(), "the graph's metadata has {} language tokens for {} codes", ids.size(),
            codes.size());
    for (size_t i = 0; i < ids.size(); ++i) tokens.languages.emplace_back(codes[i], ids[i]);
  }
  tokens.suppressed = metadata.integers("non_speech_tokens", tokens.count);
  tokens.latest_first_timestamp = metadata.integer_or("max_initial_timestamp_index", tokens.latest_first_timestamp);
  return validated(std::move(tokens));
}

std::optional<int64_t> SpecialTokens::token_of(std::string_view language) const {
  const auto found = std::ranges::find(languages, language, &std::pair<std::string, int64_t>::first);
  return found == languages.end() ? std::nullopt : std::optional(found->second);
}

std::vector<int64_t> SpecialTokens::prompt(std::string_view language, bool translating) const {
  if (!multilingual()) return {start};
  return {start, token_of(language).value_or(languages.front().second), translating ? translate() : transcribe()};
}

std::span<const float> SpecialTokens::checked(std::span<const float> logits) const {
  require(std::ssize(logits) == count, "the decoder has {} tokens, but the encoder's metadata says {}", logits.size(),
          count);
  return logits;
}

std::map<std::string, std::string> SpecialTokens::metadata() const {
  std::vector<std::string> codes;
  std::vector<int64_t> ids;
  for (const auto& [code, id] : languages) {
    codes.push_back(code);
    ids.push_back(id);
  }
  std::map<std::string, std::string> entries = {{"n_vocab", fmt("{}", count)},
                                                {"sot", fmt("{}", start)},
                                                {"sot_index", "0"},
                                                {"sot_sequence", join(prompt("", /*translating=*/false), ",")},
                                                {"sot_prev", fmt("{}", previous())},
                                                {"sot_lm", fmt("{}", start_of_lm())},
                                                {"eot", fmt("{}", end)},
                                                {"blank_id", fmt("{}", space)},
                                                {"translate", fmt("{}", translate())},
                                                {"transcribe", fmt("{}", transcribe())},
                                                {"no_speech", fmt("{}", no_speech())},
                                                {"no_timestamps", fmt("{}", no_timestamps)},
                                                {"is_multilingual", multilingual() ? "1" : "0"},
                                                {"all_language_tokens", join(ids, ",")},
                                                {"all_language_codes", join(codes, ",")},
                                                {"default_language", default_language},
                                                {"non_speech_tokens", join(suppressed, ",")},
                                                {"max_initial_timestamp_index", fmt("{}", latest_first_timestamp)}};
  if (translates) entries["default_task"] = "translate";
  return entries;
}

}  // namespace voxport::whisper
