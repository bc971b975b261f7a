#include "checkpoint/language_adapter.h"

#include <algorithm>

#include "base/error.h"
#include "checkpoint/archive/failed_download.h"
#include "checkpoint/config/config.h"

namespace voxport {
namespace {

Config json_in(const fs::path& folder, const std::string& name) {
  std::error_code unreadable;
  if (!fs::is_regular_file(folder / name, unreadable)) return {};
  return Config::parse_json(map_model_file(folder / name).view(), name);
}

bool belongs_to_language(const std::string& tensor) {
  return tensor.starts_with("lm_head.") || tensor.find(".adapter_layer.") != std::string::npos;
}

}  // namespace

std::string adapter_language(const fs::path& path) {
  const std::string name = path.filename().string();
  const std::vector<std::string_view> parts = split(name, '.');
  if (parts.size() != 3 || std::ranges::count(language_adapter_names(parts[1]), name) == 0) return {};
  return std::string(parts[1]);
}

std::vector<std::string> language_adapter_names(std::string_view language) {
  return {fmt("adapter.{}.safetensors", language), fmt("adapter.{}.bin", language)};
}

AdapterLanguages adapter_languages(const fs::path& folder) {
  if (!json_in(folder, "config.json")["adapter_attn_dim"]) return {};
  const Config vocabularies = json_in(folder, "vocab.json");
  if (!vocabularies) return {};
  AdapterLanguages languages{.built_in = json_in(folder, "tokenizer_config.json")["target_lang"].text_or("")};
  for (const auto& [language, tokens] : vocabularies.entries()) {
    // It becomes part of a file's name.
    if (tokens.is_object() && language.find_first_of("./\\") == std::string::npos) languages.all.push_back(language);
  }
  return languages;
}

void apply_language_adapter(const StoredTensors& adapter, StoredTensors& model) {
  for (const auto& [name, tensor] : adapter) {
    require(belongs_to_language(name) && model.contains(name),
            "the model has no place for its tensor {}; is it for another model?", name);
  }
  for (auto& [name, tensor] : model) {
    if (!belongs_to_language(name)) continue;
    require(adapter.contains(name), "it lacks the tensor {}; is it for another model?", name);
    tensor = adapter.at(name);
  }
}

}  // namespace voxport
