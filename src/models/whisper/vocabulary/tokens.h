// The special tokens that steer Whisper's decoder. They follow the text tokens, and the timestamps follow them.
#pragma once

#include <map>

#include "checkpoint/checkpoint.h"
#include "models/tasks/graph_source.h"

namespace voxport::whisper {

// Every multilingual vocabulary has at least this many tokens.
constexpr int64_t kMultilingualCount = 51865;
// From 0 to 30 s, every 20 ms.
constexpr int64_t kTimestampCount = 1501;

// From "<|en|>" to "en".
std::string without_marks(std::string_view token);

struct SpecialTokens {
  static SpecialTokens from_checkpoint(const Checkpoint& checkpoint);
  static SpecialTokens from_metadata(const Metadata& metadata);
  // In sherpa-onnx's keys, and a few more.
  std::map<std::string, std::string> metadata() const;

  std::optional<int64_t> token_of(std::string_view language) const;
  // The start token and, if it is multilingual, the language (or else its first) and the task.
  std::vector<int64_t> prompt(std::string_view language, bool translating) const;
  // Returns a step's logits, once it is known that they are one for each token.
  std::span<const float> checked(std::span<const float> logits) const;

  bool multilingual() const { return !languages.empty(); }
  // These five stand before `no_timestamps` in every vocabulary.
  int64_t translate() const { return no_timestamps - 5; }
  int64_t transcribe() const { return no_timestamps - 4; }
  int64_t start_of_lm() const { return no_timestamps - 3; }
  int64_t previous() const { return no_timestamps - 2; }
  int64_t no_speech() const { return no_timestamps - 1; }
  int64_t first_timestamp() const { return no_timestamps + 1; }

  int64_t count = 0;
  int64_t end = 0;
  int64_t start = 0;
  int64_t no_timestamps = 0;
  int64_t space = 220;
  // Codes and their tokens, in the order of the tokens; none in an English-only model.
  std::vector<std::pair<std::string, int64_t>> languages;
  // The one that a fine-tune was made for; empty if it is to be detected.
  std::string default_language;
  // A fine-tune was made to translate.
  bool translates = false;
  // Symbols that are not speech, such as brackets and musical notes.
  std::vector<int64_t> suppressed;
  int64_t latest_first_timestamp = 50;
};

}  // namespace voxport::whisper
