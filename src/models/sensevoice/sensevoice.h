// SenseVoice (An et al., 2024): a SAN-M encoder with a CTC head, whose first four frames classify the clip.
#pragma once

#include "models/family.h"

namespace voxport::sensevoice {

Family family();

}  // namespace voxport::sensevoice
