// wav2vec 2.0 (Baevski et al., 2020) with a CTC head, as transformers saves it; and HuBERT and MMS, which have the
// same network.
#pragma once

#include "models/family.h"

namespace voxport::wav2vec2 {

Family family();

}  // namespace voxport::wav2vec2
