// What is done to each row of a sequence by itself, in one pass: a norm, rotary embeddings, and storing it as f32 or
// f16, perhaps at its position in a cache.
#pragma once

#include "kernels/common.h"
#include "kernels/norm.h"

namespace voxport::kernels {

// What is null is left out. An array of [1, frames, ...] serves every row of the batch.
struct Rowwise {
  int64_t batch = 0;
  int64_t frames = 0;
  int64_t width = 0;
  const float* x = nullptr;  // [batch, frames, x_stride], of which the first `width` are read.
  int64_t x_stride = 0;
  Norm norm;
  int64_t norm_size = 0;  // Divides `width`: each run of so many numbers is normalised by itself.
  // [rotation_batch, frames, head_size / 2]. In each head, number i is rotated with number i + head_size / 2.
  const float* cosines = nullptr;
  const float* sines = nullptr;
  int64_t rotation_batch = 1;
  int64_t head_size = 0;
  const int64_t* positions = nullptr;  // [positions_batch, frames], below `y_frames`: where each frame goes.
  int64_t positions_batch = 1;
  void* y = nullptr;  // [batch, y_frames, width]
  int64_t y_frames = 0;
  bool half_output = false;  // y is f16, saturated, instead of f32.
};

void run(const Rowwise& rowwise, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
