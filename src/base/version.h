// Which release this is.
#pragma once

#include <string_view>

namespace voxport {

// As major.minor.patch.
std::string_view version();

}  // namespace voxport
