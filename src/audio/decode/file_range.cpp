#include "audio/decode/file_range.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/pipe.h"

namespace voxport {

FileRange::FileRange(const Descriptor& file) : file_(std::make_shared<Descriptor>(duplicate(file.get()))) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) fail_with_errno("cannot open it");
  size_ = status.st_size;
}

FileRange FileRange::slice(int64_t offset, int64_t count) const {
  FileRange part = *this;
  offset = std::min(offset, size_);
  part.start_ += offset;
  part.size_ = std::min(count, size_ - offset);
  part.position_ = 0;
  part.whole_ = whole_ && part.size_ == size_;
  return part;
}

std::string FileRange::peek(int64_t offset, size_t count) const {
  FileRange part = slice(offset, static_cast<int64_t>(count));
  std::string bytes(part.size_, '\0');
  const int64_t found = part.read(bytes.data(), bytes.size());
  if (found < 0) fail_with_errno("cannot read it");
  bytes.resize(found);
  return bytes;
}

int64_t FileRange::read(void* into, size_t count) {
  if (position_ >= size_) return 0;
  const ssize_t found = pread(file_->get(), into, std::min<uint64_t>(count, size_ - position_), start_ + position_);
  position_ += std::max<ssize_t>(found, 0);
  return found;
}

int64_t FileRange::seek(int64_t offset, int whence) {
  int64_t target = whence == SEEK_END ? size_ : 0;
  if (whence == SEEK_CUR) target = position_;
  if (__builtin_add_overflow(target, offset, &target) || target < 0) return -1;
  return position_ = target;
}

}  // namespace voxport
