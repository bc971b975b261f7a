// Tar archives, indexed in place. Nothing is ever written under a member's name.
#pragma once

#include <map>

#include "base/bytes.h"
#include "base/monitor.h"

namespace voxport {

using TarMembers = std::map<std::string, Bytes, std::less<>>;

bool is_tar(const Bytes& file);

// The regular files of a plain or gzipped archive, by their paths without "./". Members whose paths are absolute or
// hold ".." are left out.
TarMembers index_tar(const Bytes& file, Monitor& monitor);

// Whether a path is relative and stays below the folder that it starts from.
bool stays_inside(std::string_view path);

}  // namespace voxport
