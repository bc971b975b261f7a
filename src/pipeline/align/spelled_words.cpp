#include "pipeline/align/spelled_words.h"

#include <algorithm>

#include "text/unicode/characters.h"
#include "text/unicode/chinese.h"

namespace voxport {

void SpelledWords::add(std::string_view word, bool after_break, Spellings& spellings) {
  // Such a character is a syllable.
  constexpr size_t kLettersOfCharacter = 3;
  std::u32string letters;
  const auto end_token = [&](size_t weight) {
    if (letters.empty()) return;
    const int32_t id = spellings.try_emplace(to_utf8(letters), static_cast<int32_t>(spellings.size())).first->second;
    tokens.push_back({id, after_break && tokens.size() == first_tokens.back()});
    letters_before.push_back(letters_before.back() + (letters.size() * weight));
    letters.clear();
  };
  std::string plain = folded(word, /*strip_accents=*/true);
  if (std::ranges::any_of(to_code_points(plain), is_wide)) plain = in_script(plain, ChineseScript::simplified);
  for (const char32_t character : to_code_points(plain)) {
    if (is_written_without_spaces(character)) {
      end_token(1);
      letters = character;
      end_token(kLettersOfCharacter);
    } else if (is_word_character(character)) {
      letters += character;
    } else if (character != U'\'' && character != U'’') {
      end_token(1);
    }
  }
  end_token(1);
  first_tokens.push_back(tokens.size());
}

size_t SpelledWords::word_of(size_t token) const {
  return std::ranges::upper_bound(first_tokens, token) - first_tokens.begin() - 1;
}

}  // namespace voxport
