// Unicode's normal forms, letter case and kinds of character.
#pragma once

#include <string>
#include <string_view>

namespace voxport {

// NFC and NFD. Each invalid byte becomes U+FFFD.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);
// For comparing: NFKC with the case folded, and without what is invisible.
std::string folded(std::string_view text, bool strip_accents);

char32_t to_lower(char32_t character);
char32_t to_upper(char32_t character);
// A letter, a digit or a combining mark.
bool is_word_character(char32_t character);
bool is_combining_mark(char32_t character);
// A bracket or a quotation mark that opens.
bool is_opening_mark(char32_t character);
// True for the letters of Chinese, Japanese, Thai and the like.
bool is_written_without_spaces(char32_t character);
std::string to_utf8(std::u32string_view characters);

}  // namespace voxport
