// The frames that a stream keeps for its next run, copied without first joining the past and the new ones.
#include <algorithm>

#include "fusion/common/operator.h"

namespace voxport::fusion {
namespace {

Schema latest_frames_schema() {
  return {.name = "LatestFrames", .inputs = {required_input("past"), required_input("x")}};
}

Value latest_frames_rule(const Value& value, Fuser& /*fuser*/) {
  if (value.as<op::NextPast>() == nullptr || value.dtype() != DType::f32) return {};
  const Value& extended = value.input(0);
  return latest_frames_schema().node({{"past", extended.input(0)}, {"x", extended.input(1)}}, {}, value.shape());
}

struct LatestFramesKernel {
  explicit LatestFramesKernel(const Attributes& /*attributes*/) {}

  void operator()(const KernelContext& context) const {
    const Argument past = context.input("past");
    const Argument x = context.input("x");
    require(past.sizes.size() == 3 && x.sizes.size() == 3 && past.sizes[0] == x.sizes[0] && past.sizes[2] == x.sizes[2],
            "past and new frames must both be [batch, frames, channels], and differ only in the frames");
    const int64_t past_size = past.sizes[1] * past.sizes[2];
    const int64_t x_size = x.sizes[1] * x.sizes[2];
    const int64_t fresh = std::min(past_size, x_size);
    auto* y = static_cast<float*>(context.output({past.sizes.begin(), past.sizes.end()}));
    for (int64_t row = 0; row < x.sizes[0]; ++row) {
      y = std::copy_n(past.elements<float>() + (row * past_size) + fresh, past_size - fresh, y);
      y = std::copy_n(x.elements<float>() + ((row + 1) * x_size) - fresh, fresh, y);
    }
  }
};

}  // namespace

Operator latest_frames_operator() {
  return {{latest_frames_schema()}, latest_frames_rule, kernel_of<LatestFramesKernel>};
}

}  // namespace voxport::fusion
