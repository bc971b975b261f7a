// What the kernels' tests share: a suite that runs on every SIMD target that this CPU has, and a pool of two threads.
#pragma once

#include "kernels/targets.h"

#include <hwy/targets.h>

#include <thread>

#include "kernels/common.h"
#include "kernels/dispatch.h"
#include "support/support.h"

namespace voxport::kernels {

class OnEachTarget : public testing::TestWithParam<int64_t> {
  void SetUp() override { force_target(GetParam()); }
  void TearDown() override { force_target(0); }
};

inline auto all_targets() { return testing::ValuesIn(usable_targets()); }
inline std::string target_name(const testing::TestParamInfo<int64_t>& target) {
  return std::string(instruction_set_name(target.param));
}

inline void two_threads(int64_t count, const Task& task) {
  const auto every_other = [&](int64_t first) {
    for (int64_t index = first; index < count; index += 2) task(index);
  };
  std::thread other(every_other, 1);
  every_other(0);
  other.join();
}

inline float* floats(const Tensor& tensor) { return tensor.values<float>().data(); }

}  // namespace voxport::kernels
