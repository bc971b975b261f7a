#include "base/os/file_status.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

namespace voxport {
namespace {

FileStatus from_stat(const struct stat& status) {
#ifdef __APPLE__
  const timespec modified = status.st_mtimespec;
  const timespec changed = status.st_ctimespec;
#else
  const timespec modified = status.st_mtim;
  const timespec changed = status.st_ctim;
#endif
  return {.is_regular = S_ISREG(status.st_mode),
          .inode = status.st_ino,
          .size = status.st_size,
          .modified = {modified.tv_sec, modified.tv_nsec},
          .changed = {changed.tv_sec, changed.tv_nsec}};
}

}  // namespace

FileStatus FileStatus::of(const Descriptor& file, std::string_view doing) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) fail_with_errno(doing);
  return from_stat(status);
}

FileStatus FileStatus::of(const fs::path& file) {
  const std::string doing = fmt("cannot read {}", file);
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) fail_with_errno(doing);
  return from_stat(status);
}

bool is_regular_file(const Descriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
}

uint64_t size_on_disk(const fs::path& path) {
  if (!fs::is_directory(path)) return fs::exists(path) ? fs::file_size(path) : 0;
  uint64_t bytes = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) bytes += size_on_disk(entry.path());
  return bytes;
}

bool may_read(const fs::path& file) { return access(file.c_str(), R_OK) == 0; }
bool may_write(const fs::path& file) { return access(file.c_str(), W_OK) == 0; }

void touch(const Descriptor& file) { futimens(file.get(), nullptr); }

}  // namespace voxport
