#pragma once

#include <string_view>

namespace voxport {

// The release, as major.minor.patch.
std::string_view version();

}  // namespace voxport
