// The operators that only tuned builds have: what the pass that writes them and the engine that runs them agree on.
// An input in brackets may be left out; every attribute is always there.
#pragma once

namespace voxport::tuned {

constexpr const char* kDomain = "voxport";

// x, packed weights, [bias], [norm gain], [norm bias], [residual], [first output]; see kernels/linear/linear.h.
// With a first output, a multiple of 16, the weights are a larger table and the layer is its rows from there on.
// Attributes: outputs, four_bits, epsilon, centred, silu_first, activation, gate, scale, window.
constexpr const char* kLinear = "Linear";
// The same with an f16 result.
constexpr const char* kHalfLinear = "HalfLinear";

// x, [norm gain], [norm bias], [cosines], [sines], [cache], [positions]; see kernels/rowwise.h. With a cache the result
// is the cache with the new rows, and may be in its memory.
// Attributes: width, the offset at which it starts in the rows of x, epsilon, centred.
constexpr const char* kRowwise = "Rowwise";
// The same with an f16 result and cache.
constexpr const char* kHalfRowwise = "HalfRowwise";

// i64 ids, packed weights: rows of a table that a linear layer may share. Attributes: rows, width.
constexpr const char* kEmbedding = "Embedding";

// q, k, v, [key lengths], [score bias]; see kernels/attention/attention.h.
// Attributes: heads, kv_heads, head_size, scale, causal, window, rounded, by_distance (of the bias), and the offsets at
// which q, k and v start in their rows.
constexpr const char* kAttention = "Attention";

// x, weights [taps, channels], [bias], [x mask], [y mask]; see kernels/convolution/depthwise.h.
// Attributes: window, channels, and the offset at which they start in the rows of x.
constexpr const char* kDepthwise = "Depthwise";

// x [batch, frames, bands, channels or 1], weights [taps, channels], [bias], [x mask], [earlier weights], [earlier
// bias]; the same kernel. The last two are a stage before the mask, with the same windows and a ReLU.
// Attributes: window, across (the window over the bands), channels, relu.
constexpr const char* kDepthwise2d = "Depthwise2d";

// x, packed filters, [bias], [past frames], [Snake's rates], [its gains], [residual], [residual]; see
// kernels/convolution/convolution.h. Attributes: outputs, groups, window, slope, activation, scale.
constexpr const char* kConvolution = "Convolution";

// x, packed spectra, [bias], [residual], [residual]; see kernels/convolution/spectral_convolution.h.
// Attributes: outputs, window, slope, scale.
constexpr const char* kSpectralConvolution = "SpectralConvolution";

// past frames, x: the end of the two together, as long as the first.
constexpr const char* kLatestFrames = "LatestFrames";

// table, i64 places, first weights, packed weights, [first bias], [bias]; see kernels/convolution/subsampling.h.
// Attributes: outputs, relu.
constexpr const char* kGatheredLinear = "GatheredLinear";

// x [batch, samples, 1], weights [taps, channels], mask, counts, gain, the norm's bias, [bias]; see
// kernels/convolution/standardize.h. Attributes: those of Depthwise, and epsilon.
constexpr const char* kStandardize = "Standardize";

// A window is the list: taps, stride, dilation, padding before, padding after.

}  // namespace voxport::tuned
