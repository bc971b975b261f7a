// Whisper (Radford et al., 2022), as transformers saves it: every size, English-only, turbo, distilled or fine-tuned.
#pragma once

#include "models/family.h"

namespace voxport::whisper {

Family family();

}  // namespace voxport::whisper
