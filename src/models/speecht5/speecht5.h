// SpeechT5 for speech synthesis, with a HiFi-GAN vocoder; both as transformers saves them.
#pragma once

#include "models/family.h"

namespace voxport::speecht5 {

Family family();

}  // namespace voxport::speecht5
