// A bidirectional LSTM over a whole sequence. There is no control flow to define it with, so every writer has it.
#pragma once

#include <array>

#include "graph/value.h"

namespace voxport {

// Of one direction. The rows are four gates of `width` each, in the order kLstmGates.
struct LstmWeights {
  Value input;   // [4 width, channels]
  Value hidden;  // [4 width, width]
  Value bias;    // [4 width]
};

// Input, output, forget and cell, as in ONNX.
constexpr std::string_view kLstmGates = "iofc";

// x [batch, frames, channels] to [batch, frames, 2 width], forwards and then backwards. The states start at zero.
// The node's inputs are x and the three weights of each direction.
Value lstm(const Value& x, const std::array<LstmWeights, 2>& directions, Tolerance tolerance = {});
std::array<LstmWeights, 2> lstm_weights(const Value& node);

// Constant weights, from one order of the gates to another.
LstmWeights with_gates(const LstmWeights& weights, std::string_view from, std::string_view to);

}  // namespace voxport
