// The weights of a linear layer as 7-bit or 4-bit integers, in the order that the product reads them on every CPU.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/common.h"

namespace voxport::kernels {

// A panel is the weights of 16 outputs: a WeightGroup for every 64 inputs. A step is four inputs.
constexpr int64_t kPanelOutputs = 16;
constexpr int64_t kGroupInputs = 64;
constexpr int64_t kGroupSteps = kGroupInputs / 4;

// Without a dot product instruction, half of a group (the first or the last two inputs of every step) is summed in 16
// bits. Scales are chosen to bound the Euclidean length of each such half, of weights and of activations, so by the
// Cauchy-Schwarz inequality the sum fits. Rounding 32 numbers adds less than 3 to a length.
constexpr float kWeightLength = 150;
constexpr float kActivationLength = 211;
static_assert((kWeightLength + 3) * (kActivationLength + 3) <= INT16_MAX);
// Two products of stored weights and activations must fit 16 bits too.
constexpr float kLargestWeight = 63;
constexpr float kLargestActivation = 127;

enum class WeightBits : uint8_t { seven, four };

// A weight is (level - zero_level) * scale. Levels are below 128, so they serve as signed or as unsigned bytes.
constexpr int32_t zero_level(WeightBits bits) { return bits == WeightBits::four ? 8 : 64; }

template <WeightBits kBits>
struct WeightGroup {
  // The upper halves of floats.
  uint16_t scales[kPanelOutputs];
  // With four bits, the later eight steps are in the upper halves of the bytes.
  uint8_t levels[kBits == WeightBits::four ? kGroupSteps / 2 : kGroupSteps][kPanelOutputs][4];
};

constexpr int64_t group_bytes(WeightBits bits) {
  return bits == WeightBits::four ? sizeof(WeightGroup<WeightBits::four>) : sizeof(WeightGroup<WeightBits::seven>);
}

constexpr int64_t packed_bytes(int64_t outputs, int64_t inputs, WeightBits bits = WeightBits::seven) {
  return parts(outputs, kPanelOutputs) * parts(inputs, kGroupInputs) * group_bytes(bits);
}

// A view of packed_bytes() bytes, aligned to 2 and faster if aligned to 32.
struct PackedWeights {
  const char* data = nullptr;
  int64_t outputs = 0;
  int64_t inputs = 0;
  WeightBits bits = WeightBits::seven;

  int64_t panel_bytes() const { return packed_bytes(kPanelOutputs, inputs, bits); }
  int64_t bytes() const { return packed_bytes(outputs, inputs, bits); }
  const char* panel_of(int64_t output) const { return data + (output / kPanelOutputs * panel_bytes()); }
};

// weights: [outputs, inputs]. Throws if one is not finite.
void pack_weights(std::span<const float> weights, int64_t inputs, WeightBits bits, std::span<char> packed);

// The weights of one output, as the product sees them.
void unpack_row(const PackedWeights& weights, int64_t output, float* row);

}  // namespace voxport::kernels
