// Says what a checkpoint is when no family can take it, so that its owner does not look for damage.
#pragma once

#include "checkpoint/checkpoint.h"

namespace voxport {

// Each gives a clause for an error, or nothing.

// For the setting that names an architecture which no family has.
std::string other_architecture(const Config& setting);
// For weights that their config.json says are quantized.
std::string quantized_weights(const Config& config);
// For a checkpoint that states no architecture, from the marks of the toolkit that saved it.
std::string other_toolkit(const Checkpoint& checkpoint);

}  // namespace voxport
