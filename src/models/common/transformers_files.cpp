#include "models/common/transformers_files.h"

#include "models/common/config_bounds.h"

namespace voxport {

bool has_model_type(const Checkpoint& checkpoint, std::string_view model_type) {
  const Config stated = checkpoint.config("config.json")["model_type"];
  return stated.is_text() && stated.text() == model_type;
}

Config feature_extractor_config(const Checkpoint& checkpoint) {
  const Config nested = checkpoint.config("processor_config.json")["feature_extractor"];
  return nested ? nested : checkpoint.config("preprocessor_config.json");
}

std::map<std::string, int64_t> added_tokens(const Checkpoint& checkpoint) {
  std::map<std::string, int64_t> ids;
  if (const Config added = checkpoint.config("added_tokens.json")) {
    for (const auto& [token, id] : added.entries()) ids[token] = integer_within(id, 0, INT32_MAX);
  } else if (const Config listed = checkpoint.config("tokenizer.json")["added_tokens"]) {
    for (const Config& token : listed.items()) ids[token["content"].text()] = integer_within(token["id"], 0, INT32_MAX);
  }
  return ids;
}

}  // namespace voxport
