#include "engine/memory.h"

#include <algorithm>

namespace voxport {

const Memory& Memory::host() {
  static const Memory memory;
  return memory;
}

void Memory::copy(const char* from, size_t bytes, char* to) const { std::copy_n(from, bytes, to); }

}  // namespace voxport
