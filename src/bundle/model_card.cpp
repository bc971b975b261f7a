#include "bundle/model_card.h"

#include "base/bytes.h"
#include "base/files/text_file.h"

namespace voxport {
namespace {

std::string header_in(const Bytes& bytes) {
  const std::string card = decode_text(bytes.view());
  return card.starts_with("---\n") ? card.substr(0, card.find("\n---")) : "";
}

}  // namespace

std::string card_header(const fs::path& card) {
  try {
    return header_in(Bytes::map(card));
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> on_card(const Checkpoint& checkpoint, std::string_view key) {
  if (!checkpoint.has_file(kCardName)) return {};
  try {
    const Config value = Config::parse_yaml(header_in(checkpoint.file(kCardName)), std::string(kCardName))[key];
    std::vector<std::string> texts;
    for (const Config& item : value.is_list() ? value.items() : std::vector{value}) texts.push_back(item.text());
    return texts;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace voxport
