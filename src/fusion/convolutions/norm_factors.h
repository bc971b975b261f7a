// An instance norm, as what the convolution after it needs in order to apply it.
#pragma once

#include "graph/value.h"

namespace voxport::fusion {

// [batch, 2, channels]; no value unless `norm` is an instance norm over all frames.
Value norm_factors(const Value& norm);

}  // namespace voxport::fusion
