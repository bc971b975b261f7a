// The checks of a table of tensors that need no run. The file is read back as any checkpoint is.
#pragma once

#include "bundle/source_model.h"
#include "convert/verify/verification.h"

namespace voxport {

struct CheckedTable {
  // Of all its weights together, with the source's.
  Comparison weights;
  int64_t compared = 0;
  // What the file holds; none if a fault was found.
  std::optional<SourceModel> model;
};

// Each weight must be the source's but for rounding, and the family must make the same tokens and settings of the file
// as of the source. `layout` is what the table was written from.
CheckedTable check_table(const SourceModel& source, const Layout& layout, const fs::path& folder,
                         const GraphEntry& entry, Verification& verification, Monitor& monitor);

}  // namespace voxport
