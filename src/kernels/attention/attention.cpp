#include "kernels/attention/attention.h"

#include "base/error.h"

namespace voxport::kernels {

void run(const Attention& attention, const ParallelFor& parallel_for) {
  for (int64_t row = 0; attention.lengths != nullptr && row < attention.batch; ++row) {
    require(attention.lengths[row] >= 0 && attention.lengths[row] <= attention.keys,
            "attention was given a length of {} for {} keys", attention.lengths[row], attention.keys);
  }
  constexpr int64_t kFewQueries = 8;
  (attention.queries <= kFewQueries ? attend_streaming : attend_in_tiles)(attention, parallel_for);
}

}  // namespace voxport::kernels
