// An owned POSIX file descriptor.
#pragma once

#include <utility>

#include "base/format.h"

namespace voxport {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  // `flags` as for open(2). Child processes do not inherit it.
  static Descriptor open(const fs::path& file, int flags);
  // A temporary file without a name, to be read from its start.
  static Descriptor holding(std::string_view content);

  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  // To the end, of a pipe too. Throws past `limit` bytes.
  std::string read_all(size_t limit) const;

 private:
  int number_;
};

}  // namespace voxport
