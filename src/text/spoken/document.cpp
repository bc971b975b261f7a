#include "text/spoken/document.h"

#include "base/utf8.h"
#include "text/spoken/markdown.h"
#include "text/spoken/ssml.h"
#include "text/unicode/pattern.h"
#include "text/unicode/sentences.h"

namespace voxport {

Document read_document(std::string_view text, bool english) {
  // Piped output may have a terminal's colours. Markup knows one kind of space, and pasted text has others.
  static const Pattern colour(R"(\x1B\[[0-9;]*+[A-Za-z])");
  static const Pattern space(R"([\x00\xA0\x{2000}-\x{200A}\x{202F}])");
  const std::string valid = space.replace(colour.replace(repair_utf8(text), ""), " ");
  if (std::optional<Document> document = read_ssml(valid, english)) return std::move(*document);
  Document document;
  for (std::string& paragraph : split_paragraphs(without_markdown(valid))) {
    document.passages.push_back({.text = std::move(paragraph)});
  }
  return document;
}

}  // namespace voxport
