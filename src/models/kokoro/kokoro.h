// Kokoro (StyleTTS 2), from its makers' checkpoint or from its published ONNX file.
#pragma once

#include "models/family.h"

namespace voxport::kokoro {

Family family();

}  // namespace voxport::kokoro
