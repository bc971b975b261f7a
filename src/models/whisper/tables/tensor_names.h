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

// Its name for kTiedOutputTable. OpenAI has none.
constexpr std::string_view kCTranslate2OutputTable = "decoder/projection/weight";

// All but the output table. Keys have no bias, but a stack needs one, so theirs is listed under CTranslate2's name
// alone.
std::vector<TensorNames> tensor_names(int64_t encoder_layers, int64_t decoder_layers);

}  // namespace voxport::whisper
