// Batch norm's running statistics and gain, as constants of the convolution before it.
#pragma once

#include "nn/weights.h"

namespace voxport {

class BatchNorm {
 public:
  BatchNorm(const Weights& w, int64_t channels);

  Value weight(const Value& before) const { return folded(before, /*is_bias=*/false); }
  Value bias(const Value& before) const { return folded(before, /*is_bias=*/true); }

 private:
  Value folded(const Value& before, bool is_bias) const;

  Value gain_;
  Value shift_;
  Value mean_;
  Value variance_;
};

}  // namespace voxport
