// The hidden files and folders in which outputs are made, and the removal of those that a killed process left.
#pragma once

#include "base/os/descriptor.h"

namespace voxport {

// It counts as in use for as long as the descriptor is open, which a kill ends too.
struct Staging {
  fs::path path;
  Descriptor descriptor;
};

// A new empty entry in `folder`; a file's descriptor is for writing. Errors start with `doing`.
Staging make_staging(const fs::path& folder, fs::file_type type, std::string_view doing);

// It removes what it can, and never fails.
void remove_abandoned_staging(const fs::path& folder);

}  // namespace voxport
