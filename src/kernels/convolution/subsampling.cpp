#include "kernels/convolution/subsampling.h"

#include <algorithm>
#include <vector>

namespace voxport::kernels {
namespace {

float* working_memory(int64_t count) {
  thread_local std::vector<float> memory;
  if (std::ssize(memory) < count) memory.resize(count);
  return memory.data();
}

void run_slab(const GatheredLinear& g, int64_t first, int64_t rows) {
  const int64_t count = rows * g.taps;
  std::vector<float> windows(count * g.width);
  std::vector<float> mask(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = g.indices[(first * g.taps) + i];
    if (index == 0) continue;
    std::copy_n(g.table + ((index - 1) * g.width), g.width, &windows[i * g.width]);
    mask[i] = 1;
  }
  // Each window is a frame whose bands the filters just cover.
  const Depthwise product{.batch = count,
                          .channels = g.channels,
                          .x = windows.data(),
                          .x_stride = 1,
                          .weights = g.first_weights,
                          .bias = g.first_bias,
                          .y_mask = mask.data(),
                          .y = working_memory(count * g.channels),
                          .across = {.taps = g.width, .input_frames = g.width},
                          .relu = true};
  run(product, serial_for);
  Linear linear = g.linear;
  linear.rows = rows;
  linear.x = product.y;
  linear.y = static_cast<float*>(linear.y) + (first * linear.weights.outputs);
  run(linear, serial_for);
}

}  // namespace

void run(const Depthwise& first, const Depthwise& second, const ParallelFor& parallel_for) {
  constexpr int64_t kFramesPerTask = 5;
  const Window& window = second.window;
  const int64_t pieces = parts(window.output_frames, kFramesPerTask);
  parallel_for(second.batch * pieces, [&](int64_t task) {
    const int64_t row = task / pieces;
    const int64_t start = task % pieces * kFramesPerTask;
    Depthwise later = second.part(row, start, std::min(kFramesPerTask, window.output_frames - start));
    const int64_t reach =
        ((later.window.output_frames - 1) * window.stride) + ((window.taps - 1) * window.dilation) + 1;
    const int64_t begin = std::clamp<int64_t>(-later.window.padding, 0, window.input_frames);
    const int64_t end = std::clamp(reach - later.window.padding, begin, window.input_frames);
    Depthwise earlier = first.part(row, begin, end - begin);
    earlier.y = working_memory((end - begin) * first.across.output_frames * first.channels);
    run(earlier, serial_for);
    later.x = earlier.y;
    later.window.input_frames = end - begin;
    later.window.padding += begin;
    if (later.x_mask != nullptr) later.x_mask += begin;
    run(later, serial_for);
  });
}

void run(const GatheredLinear& gathered, const ParallelFor& parallel_for) {
  constexpr int64_t kSlabRows = 96;
  const int64_t rows = gathered.linear.rows;
  parallel_for(parts(rows, kSlabRows), [&](int64_t slab) {
    run_slab(gathered, slab * kSlabRows, std::min(kSlabRows, rows - (slab * kSlabRows)));
  });
}

}  // namespace voxport::kernels
