// A transposed convolution as an ordinary one, which every format and kernel has.
#pragma once

#include "graph/value.h"

namespace voxport {

// A transposed convolution's [in, out, kernel] as an ordinary one's [rate * out, in, taps]: each of the `rate` new
// frames that an old one becomes sees every rate-th weight.
Value phase_filters(const Value& weight, int64_t rate, int64_t taps);

// x [batch, frames, in] through such a weight and an optional bias [out]. Like PyTorch, it drops `padding` frames from
// either end of the result.
Value transposed_conv(const Value& x, const Value& weight, const Value& bias, int64_t rate, int64_t padding,
                      Tolerance tolerance);

}  // namespace voxport
