// Whisper's graphs as optimum exports them. The encoder gives its hidden states, and the decoder projects those into
// keys and values in its first run.
#pragma once

#include "models/family.h"
#include "models/whisper/graphs/config.h"
#include "models/whisper/vocabulary/tokens.h"
#include "nn/weights.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport::whisper {

constexpr const char* kHiddenStates = "last_hidden_state";
// The last input of the merged decoder, bool [1]. It is never read, but optimum 1 knows such a decoder by it.
constexpr const char* kIgnoredBranchPort = "use_cache_branch";

// With the configs and tokenizers that its runtimes read. The graphs are "encoder_model" and "decoder_model_merged" in
// ONNX, where the caches are inputs and outputs. In OpenVINO, "openvino_encoder_model" and "openvino_decoder_model",
// where they are variables.
Layout optimum_layout(const LayoutRequest& request, const Checkpoint& checkpoint, const ByteBpe& text,
                      const SpecialTokens& tokens, const Weights& w, const Settings& c);

// What a merged decoder with that many inputs keeps. Its caches change their shapes, so it cannot declare them.
std::vector<State> merged_decoder_states(size_t inputs);

}  // namespace voxport::whisper
