// A bidirectional LSTM in 8-bit integers. Each step is one linear layer, on a frame beside the last hidden state, for
// several rows of the batch at once. The cell stays in floats. A row's result owes nothing to the others.
#pragma once

#include <array>

#include "kernels/linear/packed_weights.h"

namespace voxport::kernels {

struct Lstm {
  // The gates are in the order input, output, forget, cell.
  struct Direction {
    PackedWeights weights;  // [4 width, channels + width]
    const float* bias = nullptr;
  };

  int64_t batch = 0;
  int64_t frames = 0;
  int64_t channels = 0;
  int64_t width = 0;
  const float* x = nullptr;  // [batch, frames, channels]
  std::array<Direction, 2> directions;
  float* y = nullptr;  // [batch, frames, 2 width]
};

void run(const Lstm& lstm, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
