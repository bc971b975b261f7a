// Levenshtein's distance between long sequences.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/monitor.h"

namespace voxport {

// Exact. It takes about (length x distance) / 64 steps, and memory in proportion to the lengths.
int64_t edit_distance(std::u32string_view first, std::u32string_view second, const Monitor& monitor);

}  // namespace voxport
