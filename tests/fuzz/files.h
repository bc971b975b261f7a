// One input of a fuzzer is the files of a folder, each after a line that names it.
#pragma once

#include <map>
#include <string>

#include "base/format.h"

namespace voxport::fuzz {

// From a path inside the folder to the content.
using Files = std::map<std::string, std::string>;

std::string pack(const Files& files);
// Leaves out the files whose names are not plain relative paths.
Files unpack(std::string_view input);

Files read_folder(const fs::path& folder);
// Leaves out a file that another's name makes a folder.
void write_folder(const fs::path& folder, const Files& files);

}  // namespace voxport::fuzz
