// Read-only bytes that keep their owner alive: a mapped file, a part of one, or memory.
#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "base/format.h"

namespace voxport {

class Descriptor;

class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string content);
  // Maps a whole regular file; nothing is read until it is touched.
  static Bytes map(const fs::path& file);
  // The same for a file that is already open; errors call it `file`.
  static Bytes map(const Descriptor& descriptor, const fs::path& file);

  const char* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  std::string_view view() const { return view_; }

  // Throws unless the range lies inside, so offsets taken from a file need no other check.
  Bytes slice(uint64_t offset, uint64_t count) const;

  // A little-endian number at any alignment, with the same check.
  template <class Number>
  Number read(uint64_t offset) const {
    Number number;
    check_range(offset, sizeof number);
    std::memcpy(&number, data() + offset, sizeof number);
    return number;
  }

  // The same bytes. When the last copy of the result goes, the mapped pages that were read through it leave resident
  // memory, so that walking through a large file holds only the part in use.
  Bytes transient() const;

 private:
  void check_range(uint64_t offset, uint64_t count) const;

  std::shared_ptr<const void> owner_;
  std::string_view view_;
  bool mapped_ = false;
};

}  // namespace voxport
