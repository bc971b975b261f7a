// Byte-level BPE, as Whisper and Qwen2 use it. Special tokens are not part of it, so text never becomes one.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace voxport {

class ByteBpe {
 public:
  // The bytes of each token. As in tiktoken, a lower id merges first.
  explicit ByteBpe(std::vector<std::string> tokens);
  // The first `count` ids of tokenizer.json or vocab.json.
  static ByteBpe from_checkpoint(const Checkpoint& checkpoint, int64_t count);
  // From the content of vocab.json and merges.txt. It merges in that file's order, and splits words as Qwen2 does.
  static ByteBpe from_qwen2(std::string_view vocabulary, std::string_view merges);
  // "base64 id" on each line, as sherpa-onnx and tiktoken keep it.
  static ByteBpe from_token_list(std::string_view bytes);
  std::string token_list() const;
  // Each token as JSON vocabularies spell it, with a visible character for each byte.
  static ByteBpe from_visible_spellings(std::span<const std::string> spellings);
  std::vector<std::string> visible_spellings() const;
  // The two tokens from which each longer one is merged, in the order of their ranks.
  std::vector<std::pair<int64_t, int64_t>> merges() const;

  int64_t size() const { return std::ssize(tokens_); }
  const std::vector<std::string>& tokens() const { return tokens_; }
  // The regular expression, for PCRE2, by which all but Qwen2's split a text before they merge.
  static std::string_view word_pattern();
  std::vector<int64_t> encode(std::string_view text) const;
  // Valid UTF-8. Ids from size() on are left out.
  std::string decode(std::span<const int64_t> ids) const;

 private:
  // Made by the first call of `encode`, which most runs never make.
  struct Encoder;
  const Encoder& encoder() const;

  std::vector<std::string> tokens_;
  std::shared_ptr<Encoder> encoder_;
};

}  // namespace voxport
