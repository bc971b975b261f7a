#include "models/phonemes/pronounce.h"

#include <algorithm>
#include <utility>

#include "base/files/text_file.h"
#include "text/unicode/characters.h"
#include "text/unicode/pattern.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

struct Clause {
  std::string words;
  char32_t mark;
  bool is_wide_or_added = false;  // Its mark is a full-width one, or is not in the text.
};

// The marks that the voices know, for those of all scripts.
char32_t plain_mark(char32_t mark, bool is_last) {
  constexpr std::u32string_view kFrom = U"，、،；؛—–：！？؟。।॥։።…";
  constexpr std::u32string_view kTo = U",,,;;;;:!??......";
  if (const size_t at = kFrom.find(mark); at != kFrom.npos) mark = kTo[at];
  return mark == U'.' && !is_last ? U',' : mark;
}

// espeak-ng drops punctuation, so it gets one clause at a time. A lone dot before the end is an abbreviation's.
std::vector<Clause> split_clauses(std::string_view text) {
  static const Pattern end(R"((?:([,;:!?…،؛؟।॥։።]|\.(?=\.)|\.(?=\p{P}*+\z))[.!?]*+["'”’»)\]_]*+(?: |\z)|)"
                           R"(([，、；：？！。—])|(?<= )[-–]++ |--++))");
  std::vector<Clause> clauses;
  size_t start = 0;
  end.for_each(text, [&](const Match& match) {
    const std::u32string mark = to_code_points(match[1].empty() ? match[2] : match[1]);
    // The mark stays, since it changes how the last word is said.
    clauses.push_back({fmt("{}{}", match.before.substr(start), match[1]),
                       mark.empty() ? U';' : plain_mark(mark[0], /*is_last=*/match.after.empty()), match[1].empty()});
    start = text.size() - match.after.size();
  });
  // Without a final mark, voices swallow the end of the last word.
  if (start < text.size()) clauses.push_back({std::string(text.substr(start)), U'.', true});
  return clauses;
}

// In other languages espeak-ng says "Chinese letter" and the like for each.
std::string without_foreign_letters(std::string_view text, std::string_view language, std::u32string& unsaid) {
  const std::vector<std::string_view> unspaced = {"zh", "yue", "ja", "th", "lo", "km", "my", "bo"};
  const bool reads_them = std::ranges::find(unspaced, language) != unspaced.end();
  std::u32string characters = to_code_points(text);
  for (char32_t& character : characters) {
    if (!reads_them && is_written_without_spaces(character)) unsaid += std::exchange(character, U' ');
  }
  return std::string(trim(to_utf8(characters)));
}

// What espeak-ng may pass over in silence: each is also phonemized alone.
std::vector<std::string> doubtful_characters(std::string_view text) {
  static const Pattern doubtful(R"((?![0-9])[\p{S}\p{N}\p{Co}\p{Cn}])");
  std::vector<std::string> found;
  doubtful.for_each(text, [&](const Match& match) { found.emplace_back(match[0]); });
  return found;
}

}  // namespace

std::vector<Pronunciation> pronounce(std::span<const std::string> texts, const Phonemizer& espeak,
                                     std::u32string_view marks, const Monitor& monitor) {
  std::vector<Pronunciation> results(texts.size());
  std::vector<std::vector<Clause>> clauses;
  std::vector<std::vector<std::string>> doubtful;
  std::vector<std::string> phrases;
  for (size_t i = 0; i < texts.size(); ++i) {
    const std::string text = without_foreign_letters(texts[i], espeak.language(), results[i].unsaid);
    for (const Clause& clause : clauses.emplace_back(split_clauses(text))) phrases.push_back(clause.words);
    for (const std::string& character : doubtful.emplace_back(doubtful_characters(text))) phrases.push_back(character);
  }

  const std::vector<std::string> phonemized = espeak.phonemes(phrases, monitor);
  auto next = phonemized.begin();
  for (size_t i = 0; i < texts.size(); ++i) {
    auto& [phonemes, unsaid] = results[i];
    bool needs_space = false;
    for (const Clause& clause : clauses[i]) {
      const std::u32string sounds = to_code_points(*next++);
      if (sounds.empty()) {
        if (has_something_to_say(clause.words)) unsaid += to_code_points(clause.words);
        continue;
      }
      if (needs_space) phonemes += U' ';
      phonemes += sounds;
      // Piper passes over Chinese punctuation, so to a Mandarin voice "." is only part of a retroflex sound.
      needs_space = !espeak.is_mandarin() || !clause.is_wide_or_added;
      if (needs_space && marks.find(clause.mark) != marks.npos) phonemes += clause.mark;
    }
    std::erase_if(unsaid, [](char32_t character) { return !has_something_to_say(to_utf8({&character, 1})); });
    for (const std::string& character : doubtful[i]) {
      if ((next++)->empty()) unsaid += to_code_points(character);
    }
  }
  return results;
}

std::u32string unpronounceable(std::string_view text, const Phonemizer& espeak, const Monitor& monitor) {
  std::u32string unsaid;
  std::vector<std::string> doubtful = doubtful_characters(without_foreign_letters(text, espeak.language(), unsaid));
  if (doubtful.empty()) return unsaid;
  std::ranges::sort(doubtful);
  doubtful.erase(std::ranges::unique(doubtful).begin(), doubtful.end());
  const std::vector<std::string> phonemized = espeak.phonemes(doubtful, monitor);
  for (size_t i = 0; i < doubtful.size(); ++i) {
    if (phonemized[i].empty()) unsaid += to_code_points(doubtful[i]);
  }
  return unsaid;
}

}  // namespace voxport
