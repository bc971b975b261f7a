// The text files in which runtimes keep tokens: on each line a token, a space and its id.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace voxport {

// The tokens in the order of their ids, which must count from 0 with no gap or repeat. An id alone stands for a space.
std::vector<std::string> parse_token_list(std::string_view bytes);
// No token may be empty or hold a line break.
std::string format_token_list(std::span<const std::string> tokens);

}  // namespace voxport
