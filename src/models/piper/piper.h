// Piper's voices (VITS). They come as ready-made ONNX graphs, so this family runs them and converts nothing.
#pragma once

#include "models/family.h"

namespace voxport::piper {

Family family();

}  // namespace voxport::piper
