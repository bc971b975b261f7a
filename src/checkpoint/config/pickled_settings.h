// The settings that a pickled checkpoint keeps beside its tensors.
#pragma once

#include "checkpoint/archive/pickle.h"
#include "checkpoint/config/config.h"

namespace voxport {

// Whether a key of a checkpoint holds what only a trainer needs, such as "optimizer".
bool is_training_state(std::string_view key);

// OmegaConf's containers become plain ones, and other objects their items or attributes; what has neither is null.
// Tensors and training state are left out, and so is any entry that is too large or deep to be settings.
Config settings_in(const PickleValue& root, std::string origin);

}  // namespace voxport
