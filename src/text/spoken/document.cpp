#include "text/spoken/document.h"

#include <algorithm>
#include <utility>

#include "base/utf8.h"
#include "text/spoken/markdown.h"
#include "text/spoken/ssml.h"
#include "text/unicode/pattern.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

// The first level of headings that has several. A lone heading above that level names the book.
int chapter_level(const std::vector<MarkdownSection>& sections) {
  constexpr int kDeepest = 6;
  for (int level = 1; level <= kDeepest; ++level) {
    if (std::ranges::count(sections, level, &MarkdownSection::level) > 1) return level;
  }
  return kDeepest;
}

Document from_markdown(const MarkdownText& markdown) {
  Document document{.book = {.title = as_title(markdown.title), .author = as_title(markdown.author)}};
  const int level = chapter_level(markdown.sections);
  for (const MarkdownSection& section : markdown.sections) {
    std::string chapter = section.level <= level ? as_title(section.heading) : "";
    if (section.level < level && document.book.title.empty() && document.passages.empty())
      document.book.title = chapter;
    for (std::string& paragraph : split_paragraphs(section.text))
      document.passages.push_back({.text = std::move(paragraph), .chapter = std::exchange(chapter, {})});
  }
  return document;
}

}  // namespace

Document read_document(std::string_view text, bool english) {
  // Piped output may have a terminal's colours. Markup knows one kind of space, and pasted text has others.
  static const Pattern colour(R"(\x1B\[[0-9;]*+[A-Za-z])");
  static const Pattern space(R"([\x00\xA0\x{2000}-\x{200A}\x{202F}])");
  const std::string valid = space.replace(colour.replace(repair_utf8(text), ""), " ");
  if (std::optional<Document> document = read_ssml(valid, english)) return std::move(*document);
  return from_markdown(read_markdown(valid));
}

std::string as_title(std::string_view text) {
  constexpr size_t kMostCharacters = 200;
  static const Pattern space(R"([\s\p{Cc}\p{Z}]++)");
  const std::u32string characters = to_code_points(trim(space.replace(repair_utf8(text), " ")));
  return to_utf8(std::u32string_view(characters).substr(0, kMostCharacters));
}

Document Manuscript::document(bool english) const {
  Document whole;
  for (const Part& part : parts) {
    Document own = part.book ? *part.book : read_document(part.text, english);
    if (own.book.title.empty()) own.book.title = as_title(part.name);
    if (parts.size() == 1) return own;
    if (&part == parts.data()) whole.book = own.book;
    if (own.passages.empty()) continue;
    Passage& first = own.passages.front();
    if (first.chapter.empty()) first.chapter = own.book.title;
    if (!whole.passages.empty())
      first.pause = std::max({first.pause.value_or(0), whole.pause_after, kPauseBeforeChapter});
    std::ranges::move(own.passages, std::back_inserter(whole.passages));
    whole.pause_after = own.pause_after;
    for (const std::string& element : own.ignored) {
      if (std::ranges::count(whole.ignored, element) == 0) whole.ignored.push_back(element);
    }
  }
  if (!name.empty()) whole.book.title = as_title(name);
  return whole;
}

}  // namespace voxport
