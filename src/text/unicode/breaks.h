// Where text may be broken, by ICU's rules (UAX #14 and #29) and its dictionaries for scripts without spaces.
// Any thread may call these, and they take time in proportion to the text.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace voxport {

enum class Break : uint8_t { grapheme, word, line, sentence };

// The byte offset at which each part ends, in order. The last is the text's size.
std::vector<size_t> find_breaks(std::string_view text, Break kind);

// Splits at white space, so "U.S." and "well-known" are one word each, and Chinese, Japanese, Thai and the like also
// between the words of ICU's dictionary. Punctuation stays with the word that it touches.
std::vector<std::string_view> split_words(std::string_view text);

}  // namespace voxport
