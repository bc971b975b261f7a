// What a failed download leaves in place of the real file.
#pragma once

#include "base/bytes.h"

namespace voxport {

// These throw if the file is one, and say what to do.
void refuse_lfs_pointer(const Bytes& file);
void refuse_web_page(const Bytes& file);

// As Bytes::map, for a file that Git may have left a pointer for.
Bytes map_model_file(const fs::path& file);

// The first characters, without a byte order mark or white space.
std::string_view start_as_text(const Bytes& file);

}  // namespace voxport
