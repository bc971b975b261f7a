// A stretch of a regular file, with a position of its own.
#pragma once

#include <exception>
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

  // Returns how many bytes were read, which is 0 only at the end.
  size_t read(std::span<char> into);
  // For C libraries' callbacks. They work as read(2) and lseek(2) do, and return -1 for a failure.
  int64_t try_read(void* into, size_t count) noexcept;
  int64_t seek(int64_t offset, int whence);
  // Throws what `try_read` could not. To a library, that looked like the end of the file or like damage.
  void check() const;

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
  std::exception_ptr failure_;
};

}  // namespace voxport
