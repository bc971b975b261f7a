// A bundle in a compressible format saved again, whoever wrote it.
#pragma once

#include "bundle/manifest.h"
#include "formats/format.h"

namespace voxport {

// Writes the bundle at `path` into `folder`, once for each of `variants`, or as it is if there are none. A precision
// that it lacks is made from its float files. Returns the manifest without writing it.
Manifest resave_bundle(const fs::path& path, const std::vector<WriteOptions>& variants, const fs::path& folder,
                       Monitor& monitor);

}  // namespace voxport
