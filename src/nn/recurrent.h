// Recurrent networks: over a whole sequence, and a step at a time, as transducers predict. A step has two states
// [layers, batch, width], which are zero at first.
#pragma once

#include <array>

#include "nn/layers.h"

namespace voxport {

// PyTorch's bidirectional LSTM: x [batch, frames, channels] to [batch, frames, 2 width].
Value bidirectional_lstm(Value x, const Weights& w, int64_t width, int64_t layers, Tolerance tolerance);

using RecurrentStates = std::array<Value, 2>;

struct RecurrentStep {
  Value output;  // [batch, channels]
  RecurrentStates states;
};

// PyTorch's LSTM, on x [batch, channels]. The states are h and c.
RecurrentStep lstm_step(Value x, const RecurrentStates& states, const Weights& w, Tolerance tolerance);

// Kimi Delta Attention, as Haas has it: pre-norm layers with no feed-forward part.
struct KdaConfig {
  int64_t heads = 0;
  int64_t head_size = 0;
  int64_t taps = 0;
  bool final_norm = true;

  // The states are the memory [head, value, key] and the last inputs of the convolutions [q k v, channel, tap],
  // flattened. Zeros pad the shorter, so that they pass for an LSTM's.
  int64_t state_width() const { return element_count({heads, head_size, std::max(head_size, 3 * taps)}); }
};

RecurrentStep kda_step(Value x, const RecurrentStates& states, const Weights& w, const KdaConfig& c);

}  // namespace voxport
