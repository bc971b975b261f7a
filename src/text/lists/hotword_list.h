// Names and terms, as people list them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace voxport {

// With line ends, commas, semicolons or tabs between them, or as a JSON array. Quotes keep a term whole, and "#"
// starts a comment.
std::vector<std::string> parse_hotwords(std::string_view typed);
// From the file that `file_or_words` names, or else from itself.
std::vector<std::string> read_hotwords(const std::string& file_or_words);

}  // namespace voxport
