// Plain loops that become SIMD without a kernel. At -O2 a compiler does that only for a loop of a fixed length.
#pragma once

#include <cstddef>

namespace voxport {

// to[i] = function(from[i]) for each i below `count`.
template <class From, class To, class Function>
void transform_in_lanes(const From* __restrict from, To* __restrict to, size_t count, const Function& function) {
  constexpr size_t kLanes = 32;
  size_t start = 0;
  for (; start + kLanes <= count; start += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) to[start + lane] = function(from[start + lane]);
  }
  for (; start < count; ++start) to[start] = function(from[start]);
}

}  // namespace voxport
