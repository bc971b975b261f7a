#include "text/tokenizers/vocabulary.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/utf8.h"
#include "text/tokenizers/token_list.h"

namespace voxport {
namespace {

constexpr std::string_view kSpaceMark = "\u2581";

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

std::optional<char> byte_of(std::string_view piece) {
  if (piece.size() != 6 || !piece.starts_with("<0x") || !piece.ends_with('>')) return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&piece[3], &piece[5], byte, 16).ptr != &piece[5]) return std::nullopt;
  return static_cast<char>(byte);
}

bool is_control(std::string_view piece) {
  return (piece.size() > 2 && piece.starts_with('<') && piece.ends_with('>')) || piece == "[UNK]" || piece == "[PAD]";
}

// Readers of a token list split its lines at white space, and take a line without a piece for a space.
std::string listed_spelling(const std::string& piece) {
  if (piece.empty()) return "<empty>";
  if (piece == " ") return piece;
  std::string spelling;
  for (const char byte : piece) spelling += is_space(byte) ? kSpaceMark : std::string_view(&byte, 1);
  return spelling;
}

}  // namespace

Vocabulary::Vocabulary(std::vector<std::string> pieces) : pieces_(std::move(pieces)) {}

Vocabulary Vocabulary::from_sentencepiece(const Bytes& model) {
  sentencepiece::SentencePieceProcessor processor;
  require(processor.LoadFromSerializedProto(model.view()).ok(),
          "this is not a SentencePiece model; was it downloaded whole?");
  std::vector<std::string> pieces(processor.GetPieceSize());
  for (int id = 0; id < std::ssize(pieces); ++id) pieces[id] = processor.IdToPiece(id);
  return Vocabulary(std::move(pieces));
}

Vocabulary Vocabulary::from_token_list(std::string_view bytes) { return Vocabulary(parse_token_list(bytes)); }

std::string Vocabulary::token_list() const {
  std::vector<std::string> spellings(pieces_.size());
  std::ranges::transform(pieces_, spellings.begin(), listed_spelling);
  return format_token_list(spellings);
}

const std::string& Vocabulary::piece(int64_t id) const {
  require(id >= 0 && id < size(), "the model gave token {}, but its vocabulary has {} pieces", id, size());
  return pieces_[id];
}

std::optional<int64_t> Vocabulary::find(std::string_view piece) const {
  const auto found = std::ranges::find(pieces_, piece);
  if (found == pieces_.end()) return std::nullopt;
  return found - pieces_.begin();
}

std::string Vocabulary::text_of(int64_t id) const {
  const std::string& spelling = piece(id);
  if (const auto byte = byte_of(spelling)) return {*byte};
  return is_control(spelling) ? "" : replace_all(spelling, kSpaceMark, " ");
}

std::string Vocabulary::decode(std::span<const int64_t> ids) const {
  std::string bytes;
  for (const int64_t id : ids) bytes += text_of(id);
  std::string text;
  for (const char byte : repair_utf8(bytes)) {
    if (!is_space(byte)) {
      text += byte;
    } else if (!text.ends_with(' ')) {
      text += ' ';
    }
  }
  return std::string(trim(text));
}

}  // namespace voxport
