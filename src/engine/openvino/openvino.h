// The OpenVINO engine. It runs IR, ONNX and Core ML files, and graphs in memory.
#pragma once

#include "engine/engine.h"

namespace voxport {

// False if this program was built without it.
bool has_openvino();

std::shared_ptr<Engine> open_openvino(const EngineOptions& options);

}  // namespace voxport
