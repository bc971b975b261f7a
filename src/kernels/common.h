// What the kernels' interfaces share.
#pragma once

#include <cstdint>
#include <functional>

namespace voxport::kernels {

using Task = std::function<void(int64_t)>;
// Calls a task with each number below a count, in any order and on any threads, and returns when all have finished.
using ParallelFor = std::function<void(int64_t count, const Task& task)>;

inline void serial_for(int64_t count, const Task& task) {
  for (int64_t index = 0; index < count; ++index) task(index);
}

// The number of parts of `size` that cover `count`.
constexpr int64_t parts(int64_t count, int64_t size) { return (count + size - 1) / size; }

// How a convolution slides over time. Frames outside the input are zeros.
struct Window {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;  // Before the first frame.
  int64_t input_frames = 1;
  int64_t output_frames = 1;

  // The input row under a tap of an output row, both counted across the batch; -1 in the padding.
  int64_t source(int64_t row, int64_t tap) const {
    const int64_t frame = ((row % output_frames) * stride) + (tap * dilation) - padding;
    return frame < 0 || frame >= input_frames ? -1 : ((row / output_frames) * input_frames) + frame;
  }
};

}  // namespace voxport::kernels
