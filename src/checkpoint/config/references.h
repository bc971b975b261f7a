// OmegaConf's references from one setting to another: ${a.b}, ${list[0]}, ${.sibling}, and those inside longer text.
#pragma once

#include "checkpoint/config/tree_builder.h"

namespace voxport {

// Adds `settings` to `tree` with each reference replaced by what it names, counting from `root`. One that names
// nothing, leads back to itself or calls a function, as ${oc.env:HOME} does, stays as it is written.
void add_resolved(TreeBuilder& tree, const Config& settings, const Config& root);

}  // namespace voxport
