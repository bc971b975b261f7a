// The recording that the program carries: one English sentence.
#pragma once

#include "base/bytes.h"

namespace voxport {

// Writes it as a FLAC file in `folder`, and returns the file.
fs::path write_built_in_recording(const fs::path& folder);

}  // namespace voxport
