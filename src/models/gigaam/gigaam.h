// GigaAM v1 to v3: Conformers for Russian, with a CTC or an RNN-T head.
#pragma once

#include "models/family.h"

namespace voxport::gigaam {

Family family();

}  // namespace voxport::gigaam
