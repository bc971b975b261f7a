// The weights of a linear layer as 7-bit integers, in the order that the product reads them on every CPU.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/common.h"

namespace voxport::kernels {

// A panel is the weights of 16 outputs. It is a PanelHeader and then a WeightGroup for every 64 inputs.
constexpr int64_t kPanelOutputs = 16;
constexpr int64_t kGroupInputs = 64;
constexpr int64_t kGroupSteps = kGroupInputs / 4;

// Without a dot product instruction, half of a group (the first or the last two inputs of every step) is summed in 16
// bits. Scales are chosen to bound the Euclidean length of each such half, of weights and of activations, so by the
// Cauchy-Schwarz inequality the sum fits. Rounding 32 numbers adds less than 3 to a length.
constexpr float kWeightLength = 125;
constexpr float kActivationLength = 252;
static_assert((kWeightLength + 3) * (kActivationLength + 3) <= INT16_MAX);
// Two products with unsigned bytes must fit 16 bits too.
constexpr float kLargestWeight = 63;

struct PanelHeader {
  float scales[kPanelOutputs];
  int32_t sums[kPanelOutputs];  // Of all an output's weights; times a row's zero point, it is what to subtract.
};

struct WeightGroup {
  int16_t sums[kPanelOutputs][2];  // The same for each half of this group.
  int8_t weights[kGroupSteps][kPanelOutputs][4];
};

constexpr int64_t panel_bytes(int64_t inputs) {
  return int64_t{sizeof(PanelHeader)} + (parts(inputs, kGroupInputs) * int64_t{sizeof(WeightGroup)});
}

constexpr int64_t packed_bytes(int64_t outputs, int64_t inputs) {
  return parts(outputs, kPanelOutputs) * panel_bytes(inputs);
}

// A view of packed_bytes(outputs, inputs) bytes, aligned to 4 and faster if aligned to 64.
struct PackedWeights {
  const char* data = nullptr;
  int64_t outputs = 0;
  int64_t inputs = 0;

  const PanelHeader* panel(int64_t index) const {
    return reinterpret_cast<const PanelHeader*>(data + (index * panel_bytes(inputs)));
  }
};

inline const WeightGroup* groups_of(const PanelHeader* panel) {
  return reinterpret_cast<const WeightGroup*>(panel + 1);
}

// weights: [outputs, inputs]. Throws if one is not finite.
void pack_weights(std::span<const float> weights, int64_t inputs, std::span<char> packed);

// The weights of one output, as the product sees them.
void unpack_row(const PackedWeights& weights, int64_t output, float* row);

}  // namespace voxport::kernels
