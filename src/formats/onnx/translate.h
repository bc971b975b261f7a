// Our operations as ONNX's.
#pragma once

#include "formats/onnx/model.h"
#include "formats/onnx/onnx.h"

namespace voxport {

OnnxModel translate_to_onnx(const Graph& graph, const OnnxOptions& options);

}  // namespace voxport
