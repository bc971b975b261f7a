// What transformers, OpenAI and CTranslate2 call each of Whisper's tensors. whisper.cpp has OpenAI's names.
#pragma once

#include <string>
#include <vector>

namespace voxport::whisper {

struct TensorNames {
  enum class Kind : uint8_t { matrix, convolution, other };

  std::string transformers;
  std::string openai;
  std::string ctranslate2;
  Kind kind = Kind::other;
  // CTranslate2 stacks the projections that have one input: this is number `part` of `parts`.
  int64_t part = 0;
  int64_t parts = 1;
};

constexpr std::string_view kCTranslate2Architecture = "WhisperSpec";
// Of its names and shapes.
constexpr int64_t kCTranslate2Revision = 3;

constexpr std::string_view kTokenTable = "model.decoder.embed_tokens.weight";
// Only a model whose output layer is not its table of tokens has this. OpenAI has no name for it.
constexpr std::string_view kOutputTable = "proj_out.weight";
constexpr std::string_view kCTranslate2OutputTable = "decoder/projection/weight";

// All but the output table. Keys have no bias, but a stack needs one, so theirs is listed under CTranslate2's name
// alone.
std::vector<TensorNames> tensor_names(int64_t encoder_layers, int64_t decoder_layers);

}  // namespace voxport::whisper
