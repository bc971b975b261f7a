// WeSpeaker's ResNet34 (Wang et al., 2023), as pyannote.audio saves it: a voice as a vector.
#pragma once

#include "models/family.h"

namespace voxport::wespeaker {

Family family();

}  // namespace voxport::wespeaker
