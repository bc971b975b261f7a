// What several formats spell alike.
#pragma once

#include "graph/value.h"

namespace voxport {

uint64_t byte_size(const Value& constant);

// The target of a reshape. 0 keeps an axis and -1 takes the rest, which spares most reshapes any arithmetic.
Shape reshape_pattern(const Value& reshaped);

// i64 [rows, count, 2]: the row and the position of each entry that a scatter writes.
Value scatter_indices(const Value& scattered);

// One of a convolution's settings, for each of its axes.
Sizes along_axes(const op::Conv& conv, int64_t op::Window::* setting);

// Two numbers of four bits to a byte, the first in the low half. Each run of `run` numbers starts a byte.
Value packed_nibbles(const Value& numbers, int64_t run, const Sizes& sizes);

}  // namespace voxport
