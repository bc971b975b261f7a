// Unicode's normal forms, letter case and kinds of character.
#pragma once

#include <string>
#include <string_view>

#include "base/utf8.h"

namespace voxport {

// NFC and NFD. What is not UTF-8 becomes U+FFFD.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);
// For comparing: NFKC with the case folded, and without what is invisible.
std::string folded(std::string_view text, bool strip_accents);

char32_t to_lower(char32_t character);
char32_t to_upper(char32_t character);
// A letter, a digit or a combining mark.
bool is_word_character(char32_t character);
bool is_combining_mark(char32_t character);
// Also fractions, Roman numerals and the like.
bool is_number(char32_t character);
bool is_currency_sign(char32_t character);
// It takes two columns, as most Chinese, Japanese and Korean characters do.
bool is_wide(char32_t character);
// True for the letters of Chinese, Japanese, Thai and the like.
bool is_written_without_spaces(char32_t character);
// True for those, and for the punctuation and the full-width and half-width forms of Chinese and Japanese.
bool takes_no_space(char32_t character);

}  // namespace voxport
