#include "checkpoint/archive/zip.h"

#include <atomic>
#include <mutex>

#include "base/error.h"
#include "checkpoint/archive/inflate.h"

namespace voxport {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryHeader = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";
constexpr uint64_t kEndSize = 22;
constexpr uint64_t kLocatorSize = 20;
// Room for the most tensors that a model may have, and for the state of its optimizer.
constexpr uint64_t kMaxEntries = 1'000'000;

struct Record {
  std::string name;
  uint16_t flags;
  uint16_t method;
  uint32_t checksum;
  uint64_t packed_size;
  uint64_t size;
  uint64_t offset;
};

void expect_signature(const Bytes& file, uint64_t offset, std::string_view signature) {
  require(file.slice(offset, 4).view() == signature, "there is no zip header at byte {}; the file is corrupt", offset);
}

struct Directory {
  uint64_t count;
  uint64_t offset;
};

Directory find_directory(const Bytes& file) {
  // A comment may follow the end record.
  const uint64_t tail = file.size() - std::min<uint64_t>(file.size(), kEndSize + UINT16_MAX);
  const size_t found = file.view().substr(tail).rfind(kEnd);
  require(found != std::string_view::npos && tail + found + kEndSize <= file.size(),
          "the zip archive has no end; the file is truncated: download or copy it again");
  const uint64_t end = tail + found;
  if (end < kLocatorSize || file.slice(end - kLocatorSize, 4).view() != kEnd64Locator) {
    return {file.read<uint16_t>(end + 10), file.read<uint32_t>(end + 16)};
  }
  const auto end64 = file.read<uint64_t>(end - kLocatorSize + 8);
  expect_signature(file, end64, kEnd64);
  return {file.read<uint64_t>(end64 + 32), file.read<uint64_t>(end64 + 48)};
}

// Zip64 lists only the numbers that did not fit.
void widen(Record& record, const Bytes& extra) {
  for (uint64_t field = 0; field + 4 <= extra.size(); field += 4 + extra.read<uint16_t>(field + 2)) {
    if (extra.read<uint16_t>(field) != 1) continue;
    uint64_t next = field + 4;
    for (uint64_t* number : {&record.size, &record.packed_size, &record.offset}) {
      if (*number == UINT32_MAX) *number = extra.read<uint64_t>(std::exchange(next, next + 8));
    }
  }
}

// Moves `at` past it.
Record read_record(const Bytes& file, uint64_t& at) {
  expect_signature(file, at, kDirectoryHeader);
  const Bytes name = file.slice(at + 46, file.read<uint16_t>(at + 28));
  const Bytes extra = file.slice(at + 46 + name.size(), file.read<uint16_t>(at + 30));
  Record record{.name = replace_all(name.view(), "\\", "/"),
                .flags = file.read<uint16_t>(at + 8),
                .method = file.read<uint16_t>(at + 10),
                .checksum = file.read<uint32_t>(at + 16),
                .packed_size = file.read<uint32_t>(at + 20),
                .size = file.read<uint32_t>(at + 24),
                .offset = file.read<uint32_t>(at + 42)};
  widen(record, extra);
  at += 46 + name.size() + extra.size() + file.read<uint16_t>(at + 32);
  require((record.flags & 1U) == 0, "{} is encrypted", record.name);
  require(record.method == 0 || record.method == 8,
          "{} is compressed by method {}; only stored and deflated entries are supported", record.name, record.method);
  require(record.packed_size <= file.size() && record.offset <= file.size() &&
              (record.method != 0 || record.size == record.packed_size),
          "{} claims {} bytes that are not there; the file is corrupt", record.name, record.size);
  return record;
}

// Shared by the entries, which may be read from several threads.
class Reader {
 public:
  Reader(Bytes file, size_t count) : file_(std::move(file)), checked_(count) {}

  Bytes read(const Record& record, size_t index) {
    const Bytes content = record.method == 0 ? packed(record) : unpacked(record, index);
    // PyTorch can be told to write no checksums.
    if (record.checksum != 0 && !checked_[index]) {
      require(crc32_of(content) == record.checksum,
              "{} does not match its checksum; the file is corrupt: download or copy it again", record.name);
      checked_[index] = true;
    }
    return content;
  }

 private:
  // The local header's name and extra field need not be as long as the directory's.
  Bytes packed(const Record& record) const {
    const uint64_t at = record.offset;
    expect_signature(file_, at, kLocalHeader);
    return file_.slice(at + 30 + file_.read<uint16_t>(at + 26) + file_.read<uint16_t>(at + 28), record.packed_size);
  }

  // Keeps the latest, as many tensors may be views of one entry.
  Bytes unpacked(const Record& record, size_t index) {
    const std::scoped_lock lock(mutex_);
    if (latest_index_ != index) {
      latest_ = inflate_exactly(packed(record), record.size);
      latest_index_ = index;
    }
    return latest_;
  }

  Bytes file_;
  std::vector<std::atomic<bool>> checked_;
  std::mutex mutex_;
  size_t latest_index_ = SIZE_MAX;
  Bytes latest_;
};

}  // namespace

bool is_zip(const Bytes& file) { return file.view().starts_with(kLocalHeader) || file.view().starts_with(kEnd); }

ZipEntries index_zip(const Bytes& file) {
  auto [count, at] = find_directory(file);
  require(count <= kMaxEntries, "the zip archive claims {} entries, more than the limit of {}", count, kMaxEntries);
  const auto reader = std::make_shared<Reader>(file, count);
  ZipEntries entries;
  uint64_t total = 0;
  for (size_t index = 0; index < count; ++index) {
    const Record record = read_record(file, at);
    total += std::min(record.size, UINT64_MAX - total);
    check_unpacked_size(total, file.size());
    entries[record.name] = {record.size, [=] { return reader->read(record, index); }};
  }
  return entries;
}

std::string zip_bytes(const std::map<std::string, Bytes>& entries) {
  const auto number = [](uint64_t value, size_t size) {
    return std::string(reinterpret_cast<const char*>(&value), size);
  };
  constexpr uint16_t kVersion = 20;
  constexpr uint16_t kNameIsUtf8 = 0x800;
  constexpr uint32_t kStartOf1980 = 0x210000;
  std::string archive;
  std::string directory;
  for (const auto& [name, content] : entries) {
    const std::string fields = number(kVersion, 2) + number(kNameIsUtf8, 2) + number(0, 2) + number(kStartOf1980, 4) +
                               number(crc32_of(content), 4) + number(content.size(), 4) + number(content.size(), 4) +
                               number(name.size(), 2) + number(0, 2);
    directory.append(kDirectoryHeader).append(number(kVersion, 2)).append(fields).append(10, '\0');
    directory.append(number(archive.size(), 4)).append(name);
    archive.append(kLocalHeader).append(fields).append(name).append(content.view());
  }
  require(archive.size() < UINT32_MAX && entries.size() < UINT16_MAX, "the zip archive would be too large");
  const std::string end = number(0, 4) + number(entries.size(), 2) + number(entries.size(), 2) +
                          number(directory.size(), 4) + number(archive.size(), 4) + number(0, 2);
  return archive.append(directory).append(kEnd).append(end);
}

}  // namespace voxport
