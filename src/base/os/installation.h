// Where this copy of voxport lies. No path is compiled in, so that a build or a package works wherever it is put.
#pragma once

#include "base/format.h"

namespace voxport {

// The real path of a file in lib/voxport, if it is there. That folder is looked for beside the program or library
// that holds this code, and then up to two folders above it, which covers bin/, lib/ and lib/x86_64-linux-gnu/.
std::optional<fs::path> installed_file(std::string_view name);

}  // namespace voxport
