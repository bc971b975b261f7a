// Parakeet as transformers saves it: NeMo's networks under other names.
#pragma once

#include "models/conformer/settings.h"

namespace voxport::parakeet {

bool is_transformers_port(const Checkpoint& checkpoint);
conformer::Settings read_transformers_settings(const Checkpoint& checkpoint);

}  // namespace voxport::parakeet
