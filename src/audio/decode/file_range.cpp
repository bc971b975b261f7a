#include "audio/decode/file_range.h"

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/os/file_status.h"

namespace voxport {

FileRange::FileRange(const Descriptor& file)
    : file_(std::make_shared<Descriptor>(duplicate(file.get()))), size_(FileStatus::of(file, "cannot open it").size) {}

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
  bytes.resize(part.read(bytes));
  return bytes;
}

size_t FileRange::read(std::span<char> into) {
  if (position_ >= size_) return 0;
  into = into.first(std::min<uint64_t>(into.size(), size_ - position_));
  const size_t count = file_->read_at(start_ + position_, into, "cannot read it");
  position_ += static_cast<int64_t>(count);
  return count;
}

int64_t FileRange::try_read(void* into, size_t count) noexcept {
  try {
    return static_cast<int64_t>(read({static_cast<char*>(into), count}));
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    return -1;
  }
}

void FileRange::check() const {
  if (failure_) std::rethrow_exception(failure_);
}

int64_t FileRange::seek(int64_t offset, int whence) {
  int64_t target = whence == SEEK_END ? size_ : 0;
  if (whence == SEEK_CUR) target = position_;
  if (__builtin_add_overflow(target, offset, &target) || target < 0) return -1;
  return position_ = target;
}

}  // namespace voxport
