// Piper's voices (VITS), from their ONNX files or from checkpoints of their training.
#pragma once

#include "models/family.h"

namespace voxport::piper {

Family family();

}  // namespace voxport::piper
