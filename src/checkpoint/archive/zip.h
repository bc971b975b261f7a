// Zip archives, indexed in place.
#pragma once

#include <map>
#include <string>

#include "checkpoint/archive/storage.h"

namespace voxport {

using ZipEntries = std::map<std::string, Storage, std::less<>>;

bool is_zip(const Bytes& file);

// The first read of an entry checks its checksum. A stored entry is a part of `file`; a deflated one is unpacked
// into memory.
ZipEntries index_zip(const Bytes& file);

// An archive of less than 4 GB whose entries are stored as they are.
std::string zip_bytes(const std::map<std::string, Bytes>& entries);

}  // namespace voxport
