#include "base/os/descriptor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/os/file_status.h"

namespace voxport {
namespace {

// macOS refuses to read or write 2 GB at once.
constexpr size_t kMostBytesAtOnce = size_t{1} << 30U;

int open_flags(OpenMode mode) {
  switch (mode) {
    case OpenMode::read:
      break;
    case OpenMode::read_nonblocking:
      return O_RDONLY | O_NONBLOCK;
    case OpenMode::read_no_follow:
      return O_RDONLY | O_NONBLOCK | O_NOFOLLOW;
    case OpenMode::update:
      return O_RDWR;
    case OpenMode::update_or_create:
      return O_RDWR | O_CREAT;
    case OpenMode::replace:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case OpenMode::append:
      return O_WRONLY | O_CREAT | O_APPEND;
    case OpenMode::create_new:
      return O_WRONLY | O_CREAT | O_EXCL;
  }
  return O_RDONLY;
}

// Repeats a read or a write that a signal interrupts.
template <class Transfer>
size_t transferred(std::string_view doing, const Transfer& transfer) {
  while (true) {
    if (const ssize_t count = transfer(); count >= 0) return count;
    if (errno != EINTR) fail_with_errno(doing);
  }
}

int lock_operation(LockKind kind) { return kind == LockKind::shared ? LOCK_SH : LOCK_EX; }

std::error_code take_lock(int number, int operation) {
  while (flock(number, operation) != 0) {
    if (errno != EINTR) return {errno, std::generic_category()};
  }
  return {};
}

}  // namespace

Descriptor Descriptor::open(const fs::path& file, OpenMode mode) {
  std::error_code error;
  Descriptor opened = open(file, mode, error);
  if (error) fail("cannot {} {}: {}", (open_flags(mode) & O_CREAT) != 0 ? "write" : "open", file, error.message());
  return opened;
}

Descriptor Descriptor::open(const fs::path& file, OpenMode mode, std::error_code& error) {
  const int number = ::open(file.c_str(), open_flags(mode) | O_CLOEXEC, 0666);
  error.assign(number < 0 ? errno : 0, std::generic_category());
  return Descriptor(number);
}

Descriptor Descriptor::temporary(const fs::path& folder, std::string_view doing) {
  std::string name = folder / ".voxport-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (!file) fail_with_errno(doing);
  unlink(name.c_str());
  return file;
}

Descriptor Descriptor::holding(std::string_view content) {
  std::error_code error;
  fs::path folder = fs::temp_directory_path(error);
  if (error || !may_write(folder)) folder = "/tmp";
  const std::string doing = fmt("cannot write a temporary file in {}", folder);
  Descriptor file = temporary(folder, doing);
  file.write(content, doing);
  file.rewind();
  return file;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

size_t Descriptor::read(std::span<char> into, std::string_view doing) const {
  return transferred(doing, [&] { return ::read(number_, into.data(), std::min(into.size(), kMostBytesAtOnce)); });
}

size_t Descriptor::read_at(uint64_t offset, std::span<char> into, std::string_view doing) const {
  return transferred(doing, [&] {
    return pread(number_, into.data(), std::min(into.size(), kMostBytesAtOnce), static_cast<off_t>(offset));
  });
}

std::string Descriptor::read_all(size_t limit) const {
  std::string content;
  std::vector<char> buffer(65536);
  // Not repeated after a signal, which is how Ctrl-C ends the wait on a silent pipe.
  while (const ssize_t count = ::read(number_, buffer.data(), buffer.size())) {
    if (count < 0) fail_with_errno("cannot read it");
    content.append(buffer.data(), count);
    if (content.size() > limit) fail("it is over the limit of {}", format_bytes(limit));
  }
  return content;
}

void Descriptor::rewind() const {
  if (lseek(number_, 0, SEEK_SET) < 0) fail_with_errno("cannot go back to its start");
}

void Descriptor::write(std::string_view bytes, std::string_view doing) const {
  while (!bytes.empty()) {
    bytes.remove_prefix(
        transferred(doing, [&] { return ::write(number_, bytes.data(), std::min(bytes.size(), kMostBytesAtOnce)); }));
  }
}

void Descriptor::write_at(uint64_t offset, std::string_view bytes, std::string_view doing) const {
  while (!bytes.empty()) {
    const size_t count = transferred(doing, [&] {
      return pwrite(number_, bytes.data(), std::min(bytes.size(), kMostBytesAtOnce), static_cast<off_t>(offset));
    });
    bytes.remove_prefix(count);
    offset += count;
  }
}

void Descriptor::start_writeback([[maybe_unused]] uint64_t offset) const {
#ifdef __linux__
  sync_file_range(number_, static_cast<off_t>(offset), 0, SYNC_FILE_RANGE_WRITE);
#endif
}

void Descriptor::sync(std::string_view doing) const {
  if (fsync(number_) != 0 && errno != EINVAL && errno != ENOTSUP) fail_with_errno(doing);
}

std::error_code Descriptor::lock(LockKind kind) const { return take_lock(number_, lock_operation(kind)); }

std::error_code Descriptor::try_lock(LockKind kind) const { return take_lock(number_, lock_operation(kind) | LOCK_NB); }

Descriptor duplicate(int number) {
  const int copy = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy < 0) fail_with_errno("cannot open it");
  return Descriptor(copy);
}

bool means_no_locks(std::error_code error) {
  // The last two are the same number on Linux, and not on macOS.
  return error == std::errc::function_not_supported || error == std::errc::no_lock_available ||
         error == std::errc::not_supported || error == std::errc::operation_not_supported;
}

}  // namespace voxport
