// The 12 Hz codec of Qwen3-TTS as graphs. It comes inside every such model, and is also published alone.
#pragma once

#include "models/family.h"
#include "models/qwen3/codec/config.h"

namespace voxport::qwen3 {

constexpr std::string_view kCodecModelType = "qwen3_tts_tokenizer_12hz";

// What a layout wants besides the two graphs that decode a stream.
struct CodecGraphs {
  bool one_pass = false;
  bool encoder = false;
};

class Codec {
 public:
  explicit Codec(Checkpoint checkpoint);
  // The one in a model's speech_tokenizer folder.
  static Codec of_model(const Checkpoint& model);

  int64_t groups() const { return config_.decoder.groups; }
  int64_t codebook_size() const { return config_.decoder.codebook_size; }
  Facts facts() const;
  // Fails if a weight is missing, misshapen or left over.
  std::vector<Graph> graphs(const CodecGraphs& wanted) const;

 private:
  Checkpoint checkpoint_;
  CodecConfig config_;
};

}  // namespace voxport::qwen3
