// Text as a reader sees it: whole characters, and the room that they take.
#pragma once

#include <string_view>
#include <vector>

namespace voxport {

// A letter stays with its marks, and an emoji with what is joined to it.
std::vector<std::string_view> graphemes(std::string_view text);
// One for each code point, and two for a wide one, as in Chinese, Japanese and Korean.
int columns(std::string_view text);
// Without the spaces at either end, those that do not break or have no width among them.
std::string_view trim_spaces(std::string_view text);

}  // namespace voxport
