// The small files in which transformers describes a Whisper model, which other runtimes read too.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "models/whisper/graphs/config.h"
#include "models/whisper/vocabulary/tokens.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport::whisper {

// The content of generation_config.json, from what decoding needs.
nlohmann::ordered_json generation_config(const SpecialTokens& tokens);
// The same, with the model's alignment heads and its longest text.
nlohmann::ordered_json generation_config(const SpecialTokens& tokens, const Settings& c);

// The content of vocab.json.
nlohmann::json vocabulary_json(const ByteBpe& text);

// config.json, generation_config.json, preprocessor_config.json, tokenizer.json and tokenizer_config.json. Each is the
// checkpoint's own, if it has that. Its generation config is given what it lacks.
std::map<std::string, std::string> transformers_files(const Checkpoint& checkpoint, const Settings& c,
                                                      const ByteBpe& text, const SpecialTokens& tokens);

}  // namespace voxport::whisper
