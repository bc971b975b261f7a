#include "base/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>

#include "base/error.h"
#include "base/os/descriptor.h"

namespace voxport {

static_assert(std::endian::native == std::endian::little, "Tensors are mapped from little-endian files");

Bytes::Bytes(std::string content) {
  auto owner = std::make_shared<const std::string>(std::move(content));
  view_ = *owner;
  owner_ = std::move(owner);
}

Bytes Bytes::map(const fs::path& file) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  return map(Descriptor::open(file, O_RDONLY | O_NONBLOCK), file);
}

Bytes Bytes::map(const Descriptor& descriptor, const fs::path& file) {
  struct stat status{};
  if (fstat(descriptor.get(), &status) != 0) fail_with_errno(fmt("cannot read {}", file));
  require(S_ISREG(status.st_mode), "cannot read {}: it is not a regular file", file);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};

  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor.get(), 0);
  if (address == MAP_FAILED) fail_with_errno(fmt("cannot map {}", file));
  Bytes bytes;
  bytes.owner_ = std::shared_ptr<void>(address, [size](void* start) { munmap(start, size); });
  bytes.view_ = {static_cast<const char*>(address), size};
  bytes.mapped_ = true;
  return bytes;
}

void Bytes::check_range(uint64_t offset, uint64_t count) const {
  require(offset <= size() && count <= size() - offset,
          "expected {} bytes at offset {}, but there are only {} in all; the file is truncated or corrupt", count,
          offset, size());
}

Bytes Bytes::slice(uint64_t offset, uint64_t count) const {
  check_range(offset, count);
  Bytes part = *this;
  part.view_ = view_.substr(offset, count);
  return part;
}

Bytes Bytes::transient() const {
  if (!mapped_ || view_.empty()) return *this;
  Bytes result = *this;
  result.owner_ = std::shared_ptr<const void>(data(), [mapping = *this](const void*) {
    const auto into_page = reinterpret_cast<uintptr_t>(mapping.data()) % static_cast<uintptr_t>(getpagesize());
    madvise(const_cast<char*>(mapping.data()) - into_page, mapping.size() + into_page, MADV_DONTNEED);
  });
  return result;
}

}  // namespace voxport
