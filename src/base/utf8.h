// Code points from and to UTF-8. An invalid sequence reads as one U+FFFD, as it does in Python and in browsers.
#pragma once

#include <string>
#include <string_view>

namespace voxport {

std::u32string to_code_points(std::string_view text);
// A number that is no code point is written as U+FFFD.
std::string to_utf8(std::u32string_view code_points);
void append_utf8(std::string& text, char32_t code_point);
std::string repair_utf8(std::string_view bytes);

// These two remove the code point from `text`, which may not be empty.
char32_t pop_first_code_point(std::string_view& text);
char32_t pop_last_code_point(std::string_view& text);

// 0 for an empty text.
inline char32_t first_code_point(std::string_view text) { return text.empty() ? 0 : pop_first_code_point(text); }
inline char32_t last_code_point(std::string_view text) { return text.empty() ? 0 : pop_last_code_point(text); }

}  // namespace voxport
