#include "text/unicode/sentences.h"

#include <algorithm>

#include "base/files/text_file.h"
#include "base/format.h"
#include "text/unicode/characters.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

bool starts_in_lower_case(std::string_view text) {
  static const Pattern lower(R"( ?\p{Ll})");
  return lower.starts(text);
}

bool ends_in_abbreviation(std::string_view text) {
  // An initial, letters with dots between them, a day or an item's number, or a word of the list.
  static const Pattern abbreviation(
      R"((?<![\w'’.,]|\b[AP]-)(?:(?!I\z)[\p{Lu}\p{Ll}]|(?:\p{L}{1,2}\.){1,5}\p{L}|\d\d?|Mrs?|Ms|Dra?|Prof|St|Sra?|Mme|Mlle|Hr|)"
      R"(Fr|Nr|Mt|vs|cf|ca|bzw|vgl|ul|ул|им)\z)");
  const size_t space = text.rfind(' ');
  const std::string_view word = space == std::string_view::npos ? text : text.substr(space + 1);
  return word.size() < 32 && abbreviation.occurs_in(word);
}

// How good it is to end a piece just before `at`.
int cut_quality(std::u32string_view text, size_t at) {
  constexpr std::u32string_view kStrong = U";:—–…；：";
  constexpr std::u32string_view kWide = U"，、；：—";
  const char32_t last = text[at - 1];
  if (text[at] != U' ' && kWide.find(last) == kWide.npos) return is_word_character(last) ? 0 : 1;
  if (kStrong.find(last) != kStrong.npos) return 5;
  if (!is_word_character(last)) return 4;
  for (const std::u32string_view word :
       {U" and ", U" but ", U" or ", U" so ", U" because ", U" which ", U" when ", U" while ", U" then ", U" that "}) {
    if (text.substr(at).starts_with(word)) return 3;
  }
  return 2;
}

size_t best_cut(std::u32string_view text, size_t limit) {
  const size_t even = text.size() / ((text.size() + limit - 1) / limit);
  const size_t shortest = std::max<size_t>(limit / 4, 1);
  const auto merit = [&](size_t at) {
    return std::pair(cut_quality(text, at), limit - (std::max(at, even) - std::min(at, even)));
  };
  size_t best = shortest;
  for (size_t at = shortest; at <= std::min(limit, text.size() - shortest); ++at) {
    if (merit(at) > merit(best)) best = at;
  }
  return best;
}

}  // namespace

std::vector<std::string_view> split_sentences(std::string_view paragraph) {
  static const Pattern end(R"((?<![.!?…])([.!?…؟।॥։።]++)["'”’»«“)\]_*]*+(?= )|[。！？]++[」』”）]*+)");
  std::vector<std::string_view> sentences;
  size_t start = 0;
  const auto cut_at = [&](size_t stop) {
    const std::string_view sentence = trim(paragraph.substr(start, stop - start));
    if (!sentence.empty()) sentences.push_back(sentence);
    start = stop;
  };
  end.for_each(paragraph, [&](const Match& match) {
    // As in: "Stop!" he said. Text that is all in lower case still ends its sentences with a plain mark.
    const bool plain = match[0].size() == 1 || match[1].empty();
    if (!plain && starts_in_lower_case(match.after)) return;
    if (match[0] == "." && ends_in_abbreviation(match.before.substr(start))) return;
    cut_at(paragraph.size() - match.after.size());
  });
  cut_at(paragraph.size());
  return sentences;
}

std::vector<std::string> split_to_length(std::string_view sentence, size_t limit) {
  const std::u32string characters = to_code_points(sentence);
  std::vector<std::string> pieces;
  for (std::u32string_view rest = characters; !rest.empty();) {
    const size_t length = rest.size() <= limit ? rest.size() : best_cut(rest, limit);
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
