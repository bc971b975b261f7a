// Whether a bundle's metadata and small files say what its source does, in a form that runtimes take.
#pragma once

#include <map>

#include "convert/verify/verification.h"

namespace voxport {

using Entries = std::map<std::string, std::string>;

// In our own files every entry must be there and equal. Another tool words its own, so only its numbers must agree.
void check_metadata(const std::string& file, const Entries& found, const Entries& wanted, bool own,
                    Verification& verification);

// `wanted` is a layout's files.
void check_small_files(const fs::path& folder, const Manifest& manifest, const Entries& wanted, bool own,
                       Verification& verification);

}  // namespace voxport
