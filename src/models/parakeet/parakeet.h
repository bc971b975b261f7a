// NeMo's Conformers, from a .nemo archive or its unpacked folder, or as transformers saves them.
#pragma once

#include "models/family.h"

namespace voxport::parakeet {

// Parakeet and similar models, with a CTC, RNN-T or TDT head, or a hybrid of them.
Family family();
// Haas: a TDT whose predictor is Kimi Delta Attention.
Family haas_family();

}  // namespace voxport::parakeet
