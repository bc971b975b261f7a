// Weights in the layouts that the kernels read. Like all constants, they are made only when they are written.
#pragma once

#include <span>

#include "fusion/common/fuser.h"

namespace voxport::fusion {

// A weight that `quantize` made int8. It still has its floats, which a rule quantizes in its kernel's own way.
bool is_int8(const Value& weight);
// Those floats, as a constant.
Value unquantized(const Value& weight);

// The f16 constant behind a weight that `quantize` stored so, or no value.
Value stored_half(const Value& weight);

// u8 [bytes], which `pack` fills from the elements of a constant as f32.
using Packer = std::function<void(std::span<const float> floats, std::span<char> packed)>;
Value packed_constant(const Value& weight, int64_t bytes, Packer pack);

// A constant [outputs, inputs...] in the layout of kernels/linear/packed_weights.h.
Value packed_weights(const Value& weight, kernels::WeightBits bits = kernels::WeightBits::eight, bool rotated = false);
// The same of an int8 weight. All its readers get one copy.
Value shared_packed_weights(const Value& weight, kernels::WeightBits bits, Fuser& fuser);

// A depthwise convolution's weight [channels, 1, taps...] as [taps, channels].
Value depthwise_filters(const Value& weight);

}  // namespace voxport::fusion
