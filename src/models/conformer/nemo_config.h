// NeMo's model_config.yaml, which Parakeet, Haas and the first GigaAM are described by.
#pragma once

#include "models/conformer/settings.h"

namespace voxport::conformer {

// The heads are those that the checkpoint has tensors for: released configs also describe some that it lacks.
Settings read_nemo_settings(const Config& config, const Checkpoint& checkpoint, MelExtractor extractor);

// A config file without the `model` key that may wrap it.
Config nemo_config(const Checkpoint& checkpoint, std::string_view file_name);

}  // namespace voxport::conformer
