// Every family, and how a model's files lead to its own.
#pragma once

#include "models/family.h"

namespace voxport {

const std::vector<Family>& families();

// These throw if there is none, and list the families that there are.
const Family& family_named(std::string_view name);
const Family& family_of(const Checkpoint& checkpoint);

// By the configs in `folder` alone. Null if they name no family's architecture, as a vocoder's or a .nemo's do not.
const Family* family_stated_in(const fs::path& folder);

// For a checkpoint whose weights have yet to be fetched. Throws if the configs in `folder` name an architecture, and it
// is neither a family's nor a vocoder's.
void refuse_unknown_architecture(const fs::path& folder);

}  // namespace voxport
