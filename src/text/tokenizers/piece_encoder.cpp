#include "text/tokenizers/piece_encoder.h"

#include <sentencepiece_processor.h>

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"

namespace voxport {

PieceEncoder::PieceEncoder(const Bytes& model, std::map<std::string, int64_t> added)
    : processor_(std::make_shared<sentencepiece::SentencePieceProcessor>()), added_(std::move(added)) {
  require(processor_->LoadFromSerializedProto(model.view()).ok(),
          "this is not a SentencePiece model; was it downloaded whole?");
  added_.erase("");
}

void PieceEncoder::add_pieces(std::string_view text, Encoded& encoded) const {
  std::vector<std::string> pieces;
  require(processor_->Encode(text, &pieces).ok(), "SentencePiece cannot encode the text");
  for (const std::string& piece : pieces) {
    const int id = processor_->PieceToId(piece);
    encoded.ids.push_back(id);
    if (processor_->IsUnknown(id)) {
      encoded.unknown += to_code_points(piece);
    } else if (piece != "\u2581") {
      encoded.has_known = true;
    }
  }
}

PieceEncoder::Encoded PieceEncoder::encode(std::string_view text) const {
  Encoded encoded;
  size_t start = 0;
  for (size_t at = 0; at < text.size(); at = std::max(at + 1, start)) {
    // Backwards, a token comes before any that it starts with.
    const auto token = std::find_if(added_.rbegin(), added_.rend(),
                                    [&](const auto& entry) { return text.substr(at).starts_with(entry.first); });
    if (token == added_.rend()) continue;
    add_pieces(text.substr(start, at - start), encoded);
    encoded.ids.push_back(token->second);
    encoded.has_known = true;
    start = at + token->first.size();
  }
  add_pieces(text.substr(start), encoded);
  return encoded;
}

}  // namespace voxport
