// The default engine.
#pragma once

#include "engine/engine.h"

namespace voxport {

std::shared_ptr<Engine> open_onnxruntime(const EngineOptions& options);

}  // namespace voxport
