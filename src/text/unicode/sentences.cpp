#include "text/unicode/sentences.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/format.h"
#include "text/unicode/breaks.h"
#include "text/unicode/characters.h"
#include "text/unicode/pattern.h"
#include "text/unicode/punctuation.h"

namespace voxport {
namespace {

// In order. To ICU's breaks it adds every sentence mark before a space, since ICU reads on if the next word starts in
// lower case or with a dash, and takes an ellipsis for no end.
std::vector<size_t> possible_sentence_ends(std::string_view paragraph) {
  std::vector<size_t> ends;
  size_t start = 0;
  for (const size_t end : find_breaks(paragraph, Break::sentence)) {
    // ICU ends a sentence after its spaces, or after a bracket that opens the next.
    std::string_view sentence = paragraph.substr(start, end - start);
    while (is_opening_mark(last_code_point(sentence))) pop_last_code_point(sentence);
    while (sentence.ends_with(' ')) sentence.remove_suffix(1);
    ends.push_back(std::exchange(start, end) + sentence.size());
  }
  for (const std::string_view word : split(paragraph, ' ')) {
    if (ends_sentence(word)) ends.push_back(word.data() - paragraph.data() + word.size());
  }
  std::ranges::sort(ends);
  return ends;
}

// `text` is without the dot. ICU's own list of abbreviations has words such as "Go." and "On.", and no initials.
bool ends_in_abbreviation(std::string_view text) {
  // An initial, letters with dots between them, a day or an item's number, or a word of the list.
  static const Pattern abbreviation(
      fmt(R"((?<![\w'’.,]|\b[AP]-)(?:(?!I\z)[\p{{Lu}}\p{{Ll}}]|(?:\p{{L}}{{1,2}}\.){{1,5}}\p{{L}}|\d\d?|{}|)"
          R"(Dra|Sra?|Mme|Mlle|Hr|Fr|Nr|Mt|vs|cf|ca|bzw|vgl|ul|ул|им)\z)",
          kTitlesPattern));
  const size_t space = text.rfind(' ');
  const std::string_view word = space == std::string_view::npos ? text : text.substr(space + 1);
  return word.size() < 32 && abbreviation.occurs_in(word);
}

bool is_sentence_end(std::string_view before, std::string_view after) {
  static const Pattern lower_case(R"( \p{Ll})");
  std::string_view words = without_closing_marks(before);
  const char32_t mark = words.empty() ? 0 : pop_last_code_point(words);
  if (!is_sentence_mark(mark)) return false;
  if (takes_no_space(mark)) return true;
  // The mark in an address such as "example.com/?q" ends nothing.
  if (!after.starts_with(' ')) return mark != '.' && is_written_without_spaces(first_code_point(after));
  // As in: "Stop!" he said. Text that is all in lower case still ends its sentences with a plain mark.
  const bool plain = words.size() + 1 == before.size() && !is_sentence_mark(last_code_point(words));
  if (!plain) return !lower_case.starts(after);
  return mark != '.' || !ends_in_abbreviation(words);
}

// Where to cut a sentence that is too long, from the worst place to the best.
enum class Cut : uint8_t { in_word, at_symbol, between_words, at_space, before_conjunction, at_comma, at_long_pause };

// For each code point, the kind of a cut just before it.
std::vector<Cut> possible_cuts(std::string_view sentence, std::u32string_view text) {
  constexpr std::u32string_view kLongPauses = U";:—–…；：";
  constexpr std::array<std::u32string_view, 10> kConjunctions{
      U" and ", U" but ", U" or ", U" so ", U" because ", U" which ", U" when ", U" while ", U" then ", U" that "};
  const auto kind_at = [&](size_t at) {
    const char32_t last = text[at - 1];
    const bool spaced = text[at] == U' ' || last == U'—' || (is_clause_mark(last) && is_wide(last));
    if (!spaced) return is_word_character(last) ? Cut::in_word : Cut::at_symbol;
    if (kLongPauses.find(last) != std::u32string_view::npos) return Cut::at_long_pause;
    if (!is_word_character(last)) return Cut::at_comma;
    const auto follows = [&](std::u32string_view word) { return text.substr(at).starts_with(word); };
    return std::ranges::any_of(kConjunctions, follows) ? Cut::before_conjunction : Cut::at_space;
  };
  std::vector<Cut> cuts(text.size() + 1);
  for (size_t at = 1; at < text.size(); ++at) cuts[at] = kind_at(at);

  size_t at = 0;
  std::string_view rest = sentence;
  for (const std::string_view word : split_words(sentence)) {
    for (; rest.data() < word.data(); ++at) pop_first_code_point(rest);
    if (at > 0 && text[at - 1] != U' ') cuts[at] = std::max(cuts[at], Cut::between_words);
  }
  return cuts;
}

// `cuts` are those of a text of `length` code points.
size_t best_cut(std::span<const Cut> cuts, size_t length, size_t limit) {
  const size_t even = length / ((length + limit - 1) / limit);
  const size_t shortest = std::max<size_t>(limit / 4, 1);
  const auto merit = [&](size_t at) { return std::pair(cuts[at], limit - (std::max(at, even) - std::min(at, even))); };
  size_t best = shortest;
  for (size_t at = shortest; at <= std::min(limit, length - shortest); ++at) {
    if (merit(at) > merit(best)) best = at;
  }
  return best;
}

}  // namespace

std::vector<std::string_view> split_sentences(std::string_view paragraph) {
  std::vector<std::string_view> sentences;
  size_t start = 0;
  for (const size_t end : possible_sentence_ends(paragraph)) {
    const std::string_view sentence = paragraph.substr(start, end - start);
    if (!is_sentence_end(sentence, paragraph.substr(end))) continue;
    sentences.push_back(trim(sentence));
    start = end;
  }
  if (const std::string_view rest = trim(paragraph.substr(start)); !rest.empty()) sentences.push_back(rest);
  return sentences;
}

std::vector<std::string> split_to_length(std::string_view sentence, size_t limit) {
  const std::u32string characters = to_code_points(sentence);
  const std::vector<Cut> cuts = characters.size() > limit ? possible_cuts(sentence, characters) : std::vector<Cut>();
  std::vector<std::string> pieces;
  for (std::u32string_view rest = characters; !rest.empty();) {
    const size_t length =
        rest.size() <= limit ? rest.size() : best_cut(std::span(cuts).last(rest.size() + 1), rest.size(), limit);
    std::string piece(trim(to_utf8(rest.substr(0, length))));
    if (!piece.empty()) pieces.push_back(std::move(piece));
    rest.remove_prefix(length);
  }
  return pieces;
}

bool has_something_to_say(std::string_view text) {
  static const Pattern sayable(R"([^\p{P}\p{Z}\p{Cc}\p{Cf}=~])");
  return sayable.occurs_in(repair_utf8(text));
}

}  // namespace voxport
