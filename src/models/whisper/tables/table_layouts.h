// Whisper as the runtimes want it that have its network built in.
#pragma once

#include "models/family.h"
#include "models/whisper/graphs/config.h"
#include "models/whisper/vocabulary/tokens.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport::whisper {

constexpr std::string_view kCTranslate2Format = "ctranslate2";
constexpr std::string_view kFasterWhisperLayout = "faster-whisper";
constexpr std::string_view kGgmlFormat = "ggml";
// After the name of a ggml file: its generation config, for which the format has no place.
constexpr std::string_view kGgmlSidecar = ".json";

// Why whisper.cpp cannot run the model; empty if it can.
std::string ggml_obstacle(const Settings& c, const SpecialTokens& tokens);

// These take a checkpoint whose tensors are known to fit its config.
Layout faster_whisper_layout(const Checkpoint& checkpoint, const Settings& c, const ByteBpe& text,
                             const SpecialTokens& tokens);
// For a model with no obstacle. `name` is the model's, such as "base".
Layout ggml_layout(const std::string& name, const Checkpoint& checkpoint, const Settings& c, const ByteBpe& text,
                   const SpecialTokens& tokens);

}  // namespace voxport::whisper
