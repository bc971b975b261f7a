// The weights inside an ONNX file.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/tensor.h"

namespace voxport {

// Copies of those that are stored as raw f32, by name.
std::map<std::string, Tensor> read_float_initializers(std::string_view onnx);

}  // namespace voxport
