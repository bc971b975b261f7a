// `voxport speak`.
#pragma once

#include "api/voxport.h"
#include "cli/arguments.h"
#include "cli/console.h"

namespace voxport {

void speak(const Arguments& arguments, const ModelRequest& request, const RunOptions& run, Console& console);

}  // namespace voxport
