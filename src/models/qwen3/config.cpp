#include "models/qwen3/config.h"

#include "base/error.h"
#include "models/common/config_bounds.h"
#include "models/qwen3/codec/names.h"

namespace voxport::qwen3 {
namespace {

Transformer read_transformer(const Config& config) {
  config["hidden_act"].expect({"silu"});
  config["use_sliding_window"].expect({"false"});
  // The talker's three rows of positions are always equal, so its sections change nothing.
  config["rope_scaling"]["rope_type"].expect({"default"});
  return {read_transformer_sizes(config, "rms_norm_eps"), config["vocab_size"].size()};
}

Kind read_kind(const Config& setting) {
  setting.expect({"base", "custom_voice", "voice_design"});
  if (setting.text() == "base") return Kind::base;
  return setting.text() == "custom_voice" ? Kind::custom_voice : Kind::voice_design;
}

int64_t id_below(const Config& setting, int64_t count) { return integer_within(setting, 0, count - 1); }

std::map<std::string, int64_t> named_ids(const Config& table, int64_t count) {
  std::map<std::string, int64_t> ids;
  if (!table) return ids;
  for (const auto& [name, id] : table.entries()) ids[ascii_lower(name)] = id_below(id, count);
  return ids;
}

}  // namespace

std::string describe(const Transformer& c) {
  return fmt("{} layers of width {}, {} heads of {} ({} for keys), feed-forward {}", c.layers, c.width, c.heads,
             c.head_size, c.kv_heads, c.hidden);
}

Settings::Settings(const Config& config)
    : kind(read_kind(config["tts_model_type"])),
      size(config["tts_model_size"].text()),
      talker(read_transformer(config["talker_config"])),
      predictor(read_transformer(config["talker_config"]["code_predictor_config"])) {
  config["tokenizer_type"].expect({"qwen3_tts_tokenizer_12hz"});
  const Config inner = config["talker_config"];
  groups = integer_within(inner["num_code_groups"], 2, kMaxGroups);
  text_vocabulary = inner["text_vocab_size"].size();
  text_width = inner["text_hidden_size"].size();

  const auto text_id = [&](std::string_view name) { return id_below(config[name], text_vocabulary); };
  text = {text_id("im_start_token_id"), text_id("im_end_token_id"),  text_id("assistant_token_id"),
          text_id("tts_pad_token_id"),  text_id("tts_bos_token_id"), text_id("tts_eos_token_id")};
  const auto codec_id = [&](std::string_view name) { return id_below(inner[name], talker.vocabulary); };
  codec = {codec_id("codec_pad_id"),      codec_id("codec_bos_id"),     codec_id("codec_eos_token_id"),
           codec_id("codec_think_id"),    codec_id("codec_nothink_id"), codec_id("codec_think_bos_id"),
           codec_id("codec_think_eos_id")};
  require(codec.end >= predictor.vocabulary, "{} is {}, which is among the {} codes of audio",
          inner["codec_eos_token_id"].where(), codec.end, predictor.vocabulary);

  languages = named_ids(inner["codec_language_id"], talker.vocabulary);
  for (const auto& [speaker, id] : named_ids(inner["spk_id"], talker.vocabulary)) {
    const Config dialect = inner["spk_is_dialect"][speaker];
    presets[speaker] = {id};
    if (dialect.is_text())
      presets[speaker].dialect = id_below(inner["codec_language_id"][dialect.text()], talker.vocabulary);
  }
}

std::string Settings::name() const {
  const char* const kinds[] = {"Base", "CustomVoice", "VoiceDesign"};
  return fmt("{}B {}", replace_all(size, "b", "."), kinds[static_cast<int>(kind)]);
}

bool Settings::follows_instructions() const {
  return kind == Kind::voice_design || (kind == Kind::custom_voice && size != "0b6");
}

}  // namespace voxport::qwen3
