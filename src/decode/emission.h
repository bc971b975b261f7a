#pragma once

#include <cstdint>

namespace voxport {

// A token, and the frame at which a model emitted it.
struct Emission {
  int64_t token;
  int64_t frame;

  bool operator==(const Emission& other) const = default;
};

}  // namespace voxport
