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

  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

}  // namespace voxport
