// An open file, pipe or socket. Child processes inherit none that is opened here.
#pragma once

#include <span>
#include <system_error>
#include <utility>

#include "base/format.h"

namespace voxport {

enum class OpenMode : uint8_t {
  read,
  read_nonblocking,  // Opening a named pipe does not wait for a writer.
  read_no_follow,    // The same, and a symbolic link is refused.
  update,            // For reading and writing.
  // These make the file if it is missing.
  update_or_create,
  replace,
  append,
  create_new,  // Fails if it is there.
};

enum class LockKind : uint8_t { shared, exclusive };

// Where a function takes `doing`, its errors are that text, a colon and the system's reason.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  static Descriptor open(const fs::path& file, OpenMode mode = OpenMode::read);
  // An empty one if `error` is set.
  static Descriptor open(const fs::path& file, OpenMode mode, std::error_code& error);
  // An empty file in `folder` that has no name, so that nothing can be left of it.
  static Descriptor temporary(const fs::path& folder, std::string_view doing);
  // A temporary file, to be read from its start.
  static Descriptor holding(std::string_view content);

  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  // Hands it to another owner.
  int release() { return std::exchange(number_, -1); }

  // These two return how many bytes were read, which is 0 only at the end. The second leaves the position as it is.
  size_t read(std::span<char> into, std::string_view doing) const;
  size_t read_at(uint64_t offset, std::span<char> into, std::string_view doing) const;
  // To the end, of a pipe too. Throws past `limit` bytes, and when a signal is caught.
  std::string read_all(size_t limit) const;
  void rewind() const;

  // These two write every byte.
  void write(std::string_view bytes, std::string_view doing) const;
  void write_at(uint64_t offset, std::string_view bytes, std::string_view doing) const;
  // Lets the disk start on the bytes from `offset` on, where the system can be asked to. Does not wait.
  void start_writeback(uint64_t offset) const;
  // Returns once the bytes are on the disk. Does nothing for a pipe or a terminal.
  void sync(std::string_view doing) const;

  // An advisory lock between processes, which lasts until this is closed. `try_lock` does not wait, and gives
  // std::errc::operation_would_block if another holds it.
  std::error_code lock(LockKind kind) const;
  std::error_code try_lock(LockKind kind) const;

 private:
  int number_;
};

// Another descriptor for the same open file, with which it shares its position.
Descriptor duplicate(int number);

// Whether a lock failed because the file system has none.
bool means_no_locks(std::error_code error);

}  // namespace voxport
