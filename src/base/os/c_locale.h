// Reading numbers whatever locale a host has set. std::from_chars would do, but takes no floats before macOS 26.
#pragma once

#include <optional>
#include <string>

namespace voxport {

// As strtod reads it in the "C" locale. Nothing if text is left over, or the number is too large or small for a double.
std::optional<double> strtod_in_c_locale(const std::string& text);

}  // namespace voxport
