// What the talker reads. Each of its positions is the sum of a vector from the text's track and one from the codec's.
#pragma once

#include "models/qwen3/language_model.h"
#include "models/qwen3/voice.h"

namespace voxport::qwen3 {

// All that is the same for the utterances of a text.
struct Conditioning {
  Voice voice;
  std::optional<int64_t> language;
  std::string instruction;
  // The speech starts at once, beside the text, and not after it.
  bool streaming_text = false;
};

class Prompt {
 public:
  Prompt(const LanguageModel& model, const Conditioning& conditioning, std::span<const int64_t> text);

  // [1, count, width]: all up to the first frame that is to be sampled.
  const Tensor& prefill() const { return prefill_; }
  // Makes the talker's next input from the embedding of the frame that was sampled, counted from 0.
  void add_text(int64_t frame, std::span<float> embedding) const;

 private:
  void add_text_at(int64_t position, std::span<float> sum) const;

  Tensor text_track_;  // Its last vector, the padding, goes on for ever.
  Tensor prefill_;
};

}  // namespace voxport::qwen3
