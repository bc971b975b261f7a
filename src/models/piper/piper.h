// Piper's voices (VITS). They come as ready-made ONNX graphs, so this family runs them and converts nothing.
#pragma once

#include "models/family.h"

namespace voxport::piper {

// Wants the file "config", and the graph "voice" with its noise as a last input.
Family family();

}  // namespace voxport::piper
