#include "kernels/attention/attention.h"

#include "base/error.h"
#include "kernels/linear/packed_weights.h"

namespace voxport::kernels {
namespace {

// Bytes add as much noise as a linear layer does, which pays only where attention takes as long as those layers. With
// lengths, the choice would depend on the other rows of a batch.
bool suits_bytes(const Attention& a) {
  constexpr int64_t kManyKeys = 1000;
  return a.quantized && a.keys >= kManyKeys && a.head_size == kGroupInputs && !a.half_kv && a.lengths == nullptr &&
         !a.causal && a.bias.data == nullptr;
}

}  // namespace

void run(const Attention& attention, const ParallelFor& parallel_for) {
  for (int64_t row = 0; attention.lengths != nullptr && row < attention.batch; ++row) {
    require(attention.lengths[row] >= 0 && attention.lengths[row] <= attention.keys,
            "attention was given a length of {} for {} keys", attention.lengths[row], attention.keys);
  }
  constexpr int64_t kFewQueries = 8;
  if (attention.queries <= kFewQueries) return attend_streaming(attention, parallel_for);
  (suits_bytes(attention) ? attend_in_bytes : attend_in_tiles)(attention, parallel_for);
}

}  // namespace voxport::kernels
