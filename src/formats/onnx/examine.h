// What formats/examine.h offers, for ONNX files. Their weights stay mapped, so a file of any size costs no memory.
#pragma once

#include "formats/examine.h"

namespace voxport {

GraphFile examine_onnx(const fs::path& file);
TappedFile tap_onnx(const fs::path& file, const std::set<std::string>& weights, const fs::path& folder);

}  // namespace voxport
