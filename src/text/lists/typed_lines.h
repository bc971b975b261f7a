// The lines of a list that someone typed, with its quotes and comments.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace voxport {

// Skips blank lines. Errors name the line.
void for_each_line(std::string_view text, const std::function<void(std::string_view)>& use);

// Valid UTF-8 with plain spaces, and without the invisible characters of pasted text: colour codes, controls, soft
// hyphens.
std::string as_seen(std::string_view text);

// A comment runs from a "#" that starts the line or follows a space. "C#", "Room #5" and one in quotes start none.
std::string_view without_comment(std::string_view line);
// At each separator that is not within double quotes, straight or typeset. Keeps the quotes, and empty parts.
std::vector<std::string_view> split_outside_quotes(std::string_view line,
                                                   std::initializer_list<std::string_view> separators);
// Without the spaces, and the quotes of any kind, that are around it.
std::string unquoted(std::string_view text);

}  // namespace voxport
