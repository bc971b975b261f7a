// Writes whisper.cpp's file. A table gives the ten sizes as its `header`, its `tokens`, and the mel filters as its
// first tensor.
#pragma once

#include "formats/format.h"

namespace voxport {

Format ggml_format();

}  // namespace voxport
