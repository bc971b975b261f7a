// The check that ends an export: each written graph beside the fp32 one.
#pragma once

#include "bundle/manifest.h"
#include "models/family.h"

namespace voxport {

// Runs every graph of the bundle in `folder` on what the family's own loop feeds it for a built-in speech sample, and
// records the differences in `manifest`. Throws a mismatch if an output is not finite, or if an fp32 graph differs by
// more than rounding explains.
void check_bundle(const Layout& layout, const fs::path& folder, Manifest& manifest, int threads, Monitor& monitor);

}  // namespace voxport
