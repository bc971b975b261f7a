// Bytes as text, in the standard alphabet with padding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace voxport {

std::string to_base64(std::string_view bytes);
// Nothing if `text` is empty or is not base64. Line ends in it are skipped.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace voxport
