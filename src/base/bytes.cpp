#include "base/bytes.h"

#include <bit>

#include "base/error.h"
#include "base/os/file_status.h"
#include "base/os/pages.h"

namespace voxport {

static_assert(std::endian::native == std::endian::little, "Tensors are mapped from little-endian files");

Bytes::Bytes(std::string content) {
  auto owner = std::make_shared<const std::string>(std::move(content));
  view_ = *owner;
  owner_ = std::move(owner);
}

Bytes Bytes::map(const fs::path& file) { return map(Descriptor::open(file, OpenMode::read_nonblocking), file); }

Bytes Bytes::map(const Descriptor& descriptor, const fs::path& file) {
  const FileStatus status = FileStatus::of(descriptor, fmt("cannot read {}", file));
  require(status.is_regular, "cannot read {}: it is not a regular file", file);
  const auto size = static_cast<size_t>(status.size);
  if (size == 0) return {};

  Bytes bytes;
  bytes.owner_ = map_pages(descriptor, size, fmt("cannot map {}", file));
  bytes.view_ = {static_cast<const char*>(bytes.owner_.get()), size};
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
  result.owner_ = std::shared_ptr<const void>(data(), [mapping = *this](const void*) { evict_pages(mapping.view()); });
  return result;
}

}  // namespace voxport
