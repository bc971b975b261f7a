// Plain loops that become SIMD without a kernel. At -O2 a compiler does that only for a loop of a fixed length.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

namespace voxport {

constexpr size_t kLoopLanes = 32;

// to[i] = function(from[i]) for each i below `count`.
template <class From, class To, class Function>
void transform_in_lanes(const From* __restrict from, To* __restrict to, size_t count, const Function& function) {
  size_t start = 0;
  for (; start + kLoopLanes <= count; start += kLoopLanes) {
    for (size_t lane = 0; lane < kLoopLanes; ++lane) to[start + lane] = function(from[start + lane]);
  }
  for (; start < count; ++start) to[start] = function(from[start]);
}

// The largest |element(i)| for i below `count`; NaN if one is. Magnitudes are ordered as their bits are.
template <class Function>
float largest_magnitude_of(size_t count, const Function& element) {
  const auto bits_of = [&](size_t i) { return std::bit_cast<int32_t>(element(i)) & INT32_MAX; };
  int32_t largest = 0;
  size_t start = 0;
  for (; start + kLoopLanes <= count; start += kLoopLanes) {
    for (size_t lane = 0; lane < kLoopLanes; ++lane) largest = std::max(largest, bits_of(start + lane));
  }
  for (; start < count; ++start) largest = std::max(largest, bits_of(start));
  return std::bit_cast<float>(largest);
}

inline float largest_magnitude_of(std::span<const float> values) {
  return largest_magnitude_of(values.size(), [values](size_t i) { return values[i]; });
}

}  // namespace voxport
