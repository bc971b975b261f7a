// What the file system says of a file, beyond what std::filesystem tells.
#pragma once

#include "base/os/descriptor.h"

namespace voxport {

// Since 1970.
struct FileTime {
  int64_t seconds = 0;
  int64_t nanoseconds = 0;
};

struct FileStatus {
  // Errors start with `doing`.
  static FileStatus of(const Descriptor& file, std::string_view doing);
  static FileStatus of(const fs::path& file);

  bool is_regular = false;
  uint64_t inode = 0;
  int64_t size = 0;
  FileTime modified;  // mtime, which a tool can set.
  FileTime changed;   // ctime, which none can.
};

bool is_regular_file(const Descriptor& file);

// Whether this process is allowed to. False if the file is missing.
bool may_read(const fs::path& file);
bool may_write(const fs::path& file);

// Sets its modification time to now, if that is allowed.
void touch(const Descriptor& file);

}  // namespace voxport
