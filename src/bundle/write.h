// A layout's graphs and files into a folder.
#pragma once

#include "bundle/manifest.h"
#include "bundle/source_model.h"
#include "formats/format.h"

namespace voxport {

// Writes each graph once for each of `variants`, then the layout's files and the weights' licence. Returns the
// manifest without writing it, as verifying has more to add.
Manifest write_bundle(const SourceModel& model, const Layout& layout, std::string_view layout_name,
                      const Format& format, const std::vector<WriteOptions>& variants, const fs::path& folder,
                      Monitor& monitor);

}  // namespace voxport
