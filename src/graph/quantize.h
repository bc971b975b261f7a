// The pass that shrinks weights.
#pragma once

#include "graph/graph.h"

namespace voxport {

// The largest magnitude of an int8 weight. x86 CPUs without VNNI add two products of a weight and an 8-bit activation
// in 16 bits, with saturation, and 2 x 255 x 64 is the most that fits.
constexpr int kMaxInt8Weight = 63;

// Stores each layer's weights at `precision`, or at the lowest that the layer tolerates. The weight input of a linear
// layer or an embedding becomes a Dequantize, or a Cast from f16. Convolutions shrink only when fp16 is asked for:
// their integer forms are slower than fp32. How activations are quantized is each writer's business.
Graph quantize(const Graph& graph, Precision precision);

// One constant f32 weight [out, ...] in its stored form.
Value quantize_weight(const Value& weight, Precision precision);
// The same as a Dequantize of integers up to `largest`, whose f32 scales `scale_type` can hold exactly.
Value quantize_to_int8(const Value& weight, int largest, DType scale_type);

constexpr int64_t kDefaultGroupSize = 128;

// Constants for which a weight is (steps - zero_points) * scales.
struct GroupedWeight {
  Value steps;        // u8 [out, groups, group size].
  Value zero_points;  // u8 [out, groups, 1].
  Value scales;       // f32 [out, groups, 1].
};

// Quantizes a constant f32 weight [out, in] to `bits` bits, for formats whose kernels widen weights before they
// multiply. `group_size` divides `in`.
GroupedWeight quantize_groups(const Value& weight, int bits, int64_t group_size);

}  // namespace voxport
