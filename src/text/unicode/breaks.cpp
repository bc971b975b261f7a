#include "text/unicode/breaks.h"

#include <unicode/brkiter.h>
#include <unicode/utext.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "text/unicode/characters.h"
#include "text/unicode/punctuation.h"

namespace voxport {
namespace {

// An iterator holds its position, so each thread has its own. ICU loads a dictionary when it first meets its script.
icu::BreakIterator& iterator_of(Break kind) {
  constexpr std::array kFactories{icu::BreakIterator::createCharacterInstance, icu::BreakIterator::createWordInstance,
                                  icu::BreakIterator::createLineInstance, icu::BreakIterator::createSentenceInstance};
  thread_local std::array<std::unique_ptr<icu::BreakIterator>, kFactories.size()> iterators;
  const auto index = static_cast<size_t>(kind);
  UErrorCode status = U_ZERO_ERROR;
  if (!iterators[index]) iterators[index].reset(kFactories[index](icu::Locale::getRoot(), status));
  require(iterators[index] != nullptr, "cannot load ICU's rules for breaking text: {}", u_errorName(status));
  return *iterators[index];
}

// Whether `next` may start a word with no space before it. `letter` is the last one of the word so far, or 0.
bool may_start_word(char32_t letter, char32_t next) {
  if (letter == 0) return false;
  if (is_opening_mark(next)) return is_written_without_spaces(letter) || is_wide(next);
  return is_word_character(next) && (is_written_without_spaces(letter) || is_written_without_spaces(next));
}

}  // namespace

std::vector<size_t> find_breaks(std::string_view text, Break kind) {
  if (text.empty()) return {};
  require(text.size() <= INT32_MAX, "cannot break a text of {}", format_bytes(text.size()));
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUTextPointer bytes(utext_openUTF8(nullptr, text.data(), static_cast<int64_t>(text.size()), &status));
  icu::BreakIterator& iterator = iterator_of(kind);
  iterator.setText(bytes.getAlias(), status);
  require(U_SUCCESS(status) != 0, "cannot break the text: {}", u_errorName(status));
  std::vector<size_t> ends;
  for (int32_t end = iterator.next(); end != icu::BreakIterator::DONE; end = iterator.next()) ends.push_back(end);
  return ends;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  std::vector<size_t> breaks;  // Most texts never need them.
  const auto is_break = [&](size_t offset) {
    if (breaks.empty()) breaks = find_breaks(text, Break::word);
    return std::ranges::binary_search(breaks, offset);
  };
  size_t start = 0;
  char32_t letter = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t offset = text.size() - rest.size();
    const char32_t next = pop_first_code_point(rest);
    const bool space = next == ' ' || (next >= '\t' && next <= '\r');
    if (space || (may_start_word(letter, next) && is_break(offset))) {
      if (offset > start) words.push_back(text.substr(start, offset - start));
      start = space ? offset + 1 : offset;
      letter = 0;
    }
    if (is_word_character(next)) letter = next;
  }
  if (start < text.size()) words.push_back(text.substr(start));
  return words;
}

}  // namespace voxport
