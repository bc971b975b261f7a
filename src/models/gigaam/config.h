// GigaAM's packagings: NeMo's YAML beside the weights, the gigaam package's pickled config, the hub's config.json, and
// a Lightning fine-tune, which only names the model that it started from.
#pragma once

#include "models/conformer/settings.h"

namespace voxport::gigaam {

// True also for those that `read_settings` refuses by name, such as v4.
bool is_checkpoint(const Checkpoint& checkpoint);
conformer::Settings read_settings(const Checkpoint& checkpoint);

// 1, 2 or 3. It is read from the architecture, since a fine-tune may have any name.
int version_of(const conformer::Settings& settings);
bool is_multilingual(const Checkpoint& checkpoint);

}  // namespace voxport::gigaam
