// A few texts that voxport's cache remembers in one small file. They may hold any byte but zero.
#pragma once

#include <string>
#include <vector>

#include "base/format.h"

namespace voxport {

// Empty unless the file can be read and has `count` texts.
std::vector<std::string> read_cache_entry(const fs::path& file, size_t count);
void write_cache_entry(const fs::path& file, const std::vector<std::string>& texts);

}  // namespace voxport
