// The queries, keys or values of an attention kernel, where they lie in an input.
#pragma once

#include "fusion/common/kernel_context.h"
#include "kernels/attention/attention.h"

namespace voxport::fusion {

// `width` columns of [batch, positions, any width], from `offset`.
inline kernels::Sequence sequence_in(const Argument& rows, int64_t batch, int64_t positions, int64_t offset,
                                     int64_t width) {
  require(rows.sizes.size() == 3, "attention's inputs need three axes");
  require(rows.sizes[0] == batch && rows.sizes[1] == positions && offset + width <= rows.sizes[2],
          "attention expected [{}, {}, {} or more], found [{}, {}, {}]", batch, positions, offset + width,
          rows.sizes[0], rows.sizes[1], rows.sizes[2]);
  const char* first = rows.elements<char>() + (rows.count > 0 ? offset * size_of(*rows.dtype) : 0);
  return {first, positions * rows.sizes[2], rows.sizes[2]};
}

}  // namespace voxport::fusion
