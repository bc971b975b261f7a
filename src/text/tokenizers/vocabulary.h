// The pieces that a CTC or transducer model emits, and the way from their ids back to text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace voxport {

class Vocabulary {
 public:
  // Pieces are spelled as SentencePiece does: U+2581 for a space, <0xNN> for a byte.
  explicit Vocabulary(std::vector<std::string> pieces);
  static Vocabulary from_sentencepiece(const Bytes& model);
  // sherpa-onnx's tokens.txt: "piece id" on each line.
  static Vocabulary from_token_list(std::string_view bytes);
  std::string token_list() const;

  int64_t size() const { return std::ssize(pieces_); }
  const std::vector<std::string>& pieces() const { return pieces_; }
  const std::string& piece(int64_t id) const;
  std::optional<int64_t> find(std::string_view piece) const;

  // The bytes that a piece adds to a text.
  std::string text_of(int64_t id) const;
  // Valid UTF-8 with single spaces and none at the ends. Control pieces (<unk>, <s>, <blk>, <|tag|>...) are left out.
  std::string decode(std::span<const int64_t> ids) const;

 private:
  std::vector<std::string> pieces_;
};

}  // namespace voxport
