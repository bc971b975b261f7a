// A block of bytes whose size is known, and which may be costly to read, as a deflated entry of an archive is.
#pragma once

#include <functional>

#include "base/bytes.h"

namespace voxport {

struct Storage {
  uint64_t size = 0;
  std::function<Bytes()> read;

  static Storage of(const Bytes& bytes) {
    return {bytes.size(), [bytes] { return bytes; }};
  }
};

}  // namespace voxport
