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

// Of a file, or of all the files below a folder. 0 if it is missing.
uint64_t size_on_disk(const fs::path& path);

// Whether this process is allowed to. False if the file is missing.
bool may_read(const fs::path& file);
bool may_write(const fs::path& file);

// Sets its modification time to now, if that is allowed.
void touch(const Descriptor& file);

}  // namespace voxport
