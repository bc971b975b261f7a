// What a mistyped name may have meant.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace voxport {

// The one of `names` that is within a small edit distance of `typed`, else the only one that starts with it.
// Empty if there is none. Letter case is ignored, and of two that are equally near, the first is taken.
std::string nearest_name(std::string_view typed, std::span<const std::string> names);

}  // namespace voxport
