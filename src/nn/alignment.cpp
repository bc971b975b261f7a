#include "nn/alignment.h"

namespace voxport {

Value alignment_path(const Value& durations) {
  const Value count = reshape(cast(max(sum(durations, 1), 0), DType::i64), {1});
  const Value frame = unsqueeze(cast(range_up_to(count, "frames"), DType::f32), 1);
  const auto is_before = [&](const Value& edges) { return cast(less(frame, unsqueeze(edges, 1)), DType::f32); };
  const Value ends = cumulative_sum(durations, 1);
  return is_before(ends) - is_before(ends - durations);
}

}  // namespace voxport
