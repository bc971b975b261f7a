// What records of version 1 know a model's files by. It is only compared with those records, and must never change.
#pragma once

#include <string>

#include "base/format.h"

namespace voxport {

// The path of a model's file or folder, and the names, sizes and times of some of its files.
std::string fingerprint_v1(const fs::path& model);

}  // namespace voxport
