// The cache of compiled models. It can always be thrown away, and processes may share it.
#pragma once

#include <functional>

#include "base/format.h"

namespace voxport::openvino {

// Calls `compile` with the folder in which OpenVINO finds, or leaves, what it makes of `file` with these `settings`.
// The folder is emptied first if the file or its weights have changed, or if filling it was interrupted. The path is
// empty if the cache cannot be written to.
void with_compiled_cache(const fs::path& file, std::string_view settings,
                         const std::function<void(const fs::path& folder)>& compile);

}  // namespace voxport::openvino
