// For JSON that is written without the JSON library, which chooses its own line breaks and has no lone surrogates.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace voxport {

// In quotes. A byte that is not UTF-8 becomes a lone surrogate, as in Python.
std::string json_string(std::string_view bytes);
// As an array.
std::string json_strings(std::span<const std::string> texts);

}  // namespace voxport
