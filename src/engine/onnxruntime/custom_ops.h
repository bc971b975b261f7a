// Our kernels as ONNX Runtime operators, on its thread pool. formats/onnx/tuned_ops.h lists them.
#pragma once

#include "engine/onnxruntime/api.h"

namespace voxport::ort {

void add_custom_ops(OrtSessionOptions* options);

}  // namespace voxport::ort
