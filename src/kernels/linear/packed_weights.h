// The weights of a linear layer as bytes or halves of bytes, in the order that the product reads them on every CPU.
#pragma once

#include <bit>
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
constexpr float kWeightLength = 178;
constexpr float kActivationLength = 178;
static_assert((kWeightLength + 3) * (kActivationLength + 3) <= INT16_MAX);
// Two neighbouring products must fit 16 bits too, with the weights made unsigned. So the magnitudes of two neighbouring
// activations have a largest sum, to which rounding adds at most 1.
constexpr int32_t kLargestWeight = 90;
constexpr float kLargestActivation = 127;
constexpr float kLargestPair = 181;
static_assert(2 * kLargestWeight * (kLargestPair + 1) <= INT16_MAX);
// Below this, squares underflow.
constexpr float kLeastScale = 1e-18F;

enum class WeightBits : uint8_t { eight, four };

// A weight is (level - zero_level) * scale.
constexpr int32_t zero_level(WeightBits bits) { return bits == WeightBits::four ? 8 : kLargestWeight; }

template <WeightBits kBits>
struct WeightGroup {
  // The upper halves of floats.
  uint16_t scales[kPanelOutputs];
  // With four bits, the later eight steps are in the upper halves of the bytes.
  uint8_t levels[kBits == WeightBits::four ? kGroupSteps / 2 : kGroupSteps][kPanelOutputs][4];
};

constexpr float widened(uint16_t scale) { return std::bit_cast<float>(uint32_t{scale} << 16U); }
// The least stored scale that is no smaller.
constexpr uint16_t scale_above(float scale) {
  return static_cast<uint16_t>((std::bit_cast<uint32_t>(scale) + 0xFFFFU) >> 16U);
}

constexpr int64_t group_bytes(WeightBits bits) {
  return bits == WeightBits::four ? sizeof(WeightGroup<WeightBits::four>) : sizeof(WeightGroup<WeightBits::eight>);
}

constexpr int64_t packed_bytes(int64_t outputs, int64_t inputs, WeightBits bits = WeightBits::eight) {
  return parts(outputs, kPanelOutputs) * parts(inputs, kGroupInputs) * group_bytes(bits);
}

// The other packing, for CPUs with a dot product of bytes. Each group of the weights and of the inputs is rotated by a
// Hadamard matrix, which keeps their product and spreads an outlier over its group. One scale for a whole row is then
// more exact than the groups' scales are without it. A weight is (level - kRotatedZeroLevel) * scale.
constexpr int32_t kRotatedZeroLevel = 128;
// So that a row's sum fits 32 bits.
constexpr int64_t kMostRotatedInputs = 1 << 17;

// The start of a panel, which its groups follow.
struct RotatedPanel {
  using Group = uint8_t[kGroupSteps][kPanelOutputs][4];

  const Group& group(int64_t index) const { return reinterpret_cast<const Group*>(this + 1)[index]; }

  float scales[kPanelOutputs];
};

// A view of bytes() bytes, aligned to 4 and faster if aligned to 64.
struct PackedWeights {
  const char* data = nullptr;
  int64_t outputs = 0;
  int64_t inputs = 0;
  WeightBits bits = WeightBits::eight;
  bool rotated = false;  // Only with eight bits.

  int64_t panel_bytes() const {
    if (!rotated) return packed_bytes(kPanelOutputs, inputs, bits);
    return static_cast<int64_t>(sizeof(RotatedPanel) + (parts(inputs, kGroupInputs) * sizeof(RotatedPanel::Group)));
  }
  int64_t bytes() const { return parts(outputs, kPanelOutputs) * panel_bytes(); }
  const char* panel_of(int64_t output) const { return data + (output / kPanelOutputs * panel_bytes()); }
};

// weights: [outputs, inputs]. The layout's `data` is not used. Throws if a weight is not finite.
void pack_weights(std::span<const float> weights, const PackedWeights& layout, std::span<char> packed);

// The weights of one output, as the product sees them. Not for rotated ones.
void unpack_row(const PackedWeights& weights, int64_t output, float* row);

}  // namespace voxport::kernels
