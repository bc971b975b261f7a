// Text to the ids of a SentencePiece model, as transformers does it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace voxport {

class PieceEncoder {
 public:
  struct Encoded {
    std::vector<int64_t> ids;
    std::u32string unknown;  // The characters that became the unknown piece.
    bool has_known = false;  // Besides white space.
  };

  // Text is cut at the `added` tokens, and what lies between them is encoded as if it stood alone.
  PieceEncoder(const Bytes& model, std::map<std::string, int64_t> added);

  Encoded encode(std::string_view text) const;
  bool knows(std::string_view text) const { return encode(text).unknown.empty(); }

 private:
  void add_pieces(std::string_view text, Encoded& encoded) const;

  std::shared_ptr<sentencepiece::SentencePieceProcessor> processor_;
  std::map<std::string, int64_t> added_;
};

}  // namespace voxport
