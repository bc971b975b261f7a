// Writing files so that nothing half-written ever has its final name.
#pragma once

#include <string_view>

#include "base/monitor.h"
#include "base/os/descriptor.h"

namespace voxport {

// A file written from start to end. Every failure, a full disk included, throws and names it.
class OutputFile {
 public:
  enum class Mode : uint8_t { replace, append };
  explicit OutputFile(const fs::path& file, Mode mode = Mode::replace);
  // An empty file that is open for writing; errors call it `file`.
  OutputFile(const fs::path& file, Descriptor descriptor);

  void write(std::string_view bytes);
  // Changes bytes that were written, as a header that holds a length needs. Not in append mode.
  void overwrite(uint64_t offset, std::string_view bytes);
  // Zeros up to the next multiple of `alignment`.
  void align(uint64_t alignment);
  uint64_t size() const { return size_; }
  // Returns once the bytes are on the disk; some file systems report a lack of space only here.
  void finish();

 private:
  std::string doing_;  // How its errors start.
  Descriptor descriptor_;
  uint64_t size_ = 0;
  uint64_t flushed_ = 0;
  bool finished_ = false;
};

// A hidden file in which `destination` is made, in a folder that is made if need be. Unless committed, it goes without
// a trace. What a killed process left goes when another writes there; the same holds for a StagedFolder.
class StagedFile {
 public:
  explicit StagedFile(const fs::path& destination);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  const fs::path& path() const { return staging_; }
  OutputFile& output() { return *output_; }

  // Replaces the destination, keeping its permissions. A link keeps pointing at the file.
  void commit();

 private:
  fs::path destination_;
  fs::path staging_;
  std::optional<OutputFile> output_;
};

// Replaces `file`, keeping its permissions and making its folder if need be, or leaves it as it was. Devices, pipes and
// /dev/stdout are written in place.
void write_file(const fs::path& file, std::string_view content);

// A hidden folder in which the files of `destination` are made. Unless committed, it goes without a trace.
class StagedFolder {
 public:
  explicit StagedFolder(const fs::path& destination);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  ~StagedFolder();

  const fs::path& path() const { return staging_; }

  // A new destination appears whole. In an existing one, the staged entries replace those of the same names, the one
  // named `last` after all the others, and everything else stays.
  void commit(std::string_view last = {});

 private:
  fs::path destination_;
  fs::path staging_;
  Descriptor in_use_;
};

// Throws if `folder` could not be made or written into, so that this shows before long work and not after it.
inline void require_writable_folder(const fs::path& folder) { const StagedFolder probe(folder); }

// An exclusive lock between processes, released even when its holder is killed.
class FileLock {
 public:
  // Waits for it, until `monitor` cancels.
  FileLock(const fs::path& file, const Monitor& monitor);

 private:
  Descriptor descriptor_;
};

}  // namespace voxport
