// A stretch of a regular file, with a position of its own.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/os/descriptor.h"

namespace voxport {

class FileRange {
 public:
  // All of it. Keeps a duplicate of `file`.
  explicit FileRange(const Descriptor& file);

  // Cut to what there is.
  FileRange slice(int64_t offset, int64_t count) const;
  std::string peek(int64_t offset, size_t count) const;

  // These two work as the system's do, failures included.
  int64_t read(void* into, size_t count);
  int64_t seek(int64_t offset, int whence);

  const Descriptor& file() const { return *file_; }
  int64_t start() const { return start_; }
  int64_t size() const { return size_; }
  bool is_whole_file() const { return whole_; }

 private:
  std::shared_ptr<const Descriptor> file_;
  int64_t start_ = 0;
  int64_t size_ = 0;
  int64_t position_ = 0;
  bool whole_ = true;
};

}  // namespace voxport
