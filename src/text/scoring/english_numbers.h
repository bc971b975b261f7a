// English numbers, from words to digits.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace voxport {

// `words` are in lower case and have no hyphens. "twenty first" becomes "21st" and "2.5 million" becomes "2500000".
// Whole numbers that follow each other are joined, as years and telephone numbers need: "nineteen oh five" is "1905".
std::vector<std::string> numbers_to_digits(std::span<const std::string> words);

}  // namespace voxport
