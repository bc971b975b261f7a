// The coarse operations that networks are made of, and their definitions in simpler ones. Writers and the rules of
// fusion/ know them by name, so a network that spells one out in simple operations gets no fused form.
#pragma once

#include <optional>

#include "graph/ops.h"

namespace voxport {

// x [..., in], weight [out, in], and an optional bias [out].
Value linear(const Value& x, const Value& weight, const Value& bias = {}, Tolerance tolerance = {});
// x [batch, frames, channels], weight [out, channels / groups, kernel], and an optional bias [out]. A pointwise
// convolution becomes a linear layer.
Value conv1d(const Value& x, const Value& weight, const Value& bias, op::Window window = {}, int64_t groups = 1,
             Tolerance tolerance = {});
// The rows of table [count, width] at `ids`.
Value embedding(const Value& ids, const Value& table, Tolerance tolerance = {.lowest = Precision::fp16});
// i64 [count]: first, first + 1, ..., where first is i64 [1]. As the ids of an embedding, a run of its table's rows.
Value range_from(const Value& first, int64_t count);
// For each row of indices [count, taps], those rows of table [any, width] side by side: [count, taps * width]. Indices
// count from 1, and 0 gives zeros, as for a tap of a convolution that lies on padding.
Value gather_rows(const Value& table, const Value& indices);
// (quantized - zero_point) * scale, with one scale, or one for each index of the first axis.
Value dequantize(const Value& quantized, const Value& scale, int zero_point = 0);

// Over the last axis.
Value layer_norm(const Value& x, const Value& gain, const Value& bias, float epsilon);
// x over the root of its mean square, times the gain [width]. With a shorter gain, as of one head, each run of that
// many numbers is normalised by itself.
Value rms_norm(const Value& x, const Value& gain, float epsilon);
// Gives each channel of x [batch, frames, channels] zero mean and unit variance over the frames that mask [batch,
// frames, 1] keeps, of which there are counts [batch, 1, 1]; without those two, over all. The gain and the bias
// [channels] are optional.
Value instance_norm(const Value& x, const Value& mask, const Value& counts, const Value& gain, const Value& bias,
                    float epsilon);

// The largest of each `size` frames of x [batch, frames, channels]. Frames that are left over are dropped.
Value max_pool(const Value& x, int64_t size);

// The exact form, with erf.
Value gelu(const Value& x);
Value silu(const Value& x);
// The slope is from 0 to 1.
Value leaky_relu(const Value& x, double slope);
// x + sin(x * rate)^2 * gain, with a rate and a gain for each channel.
Value snake(const Value& x, const Value& rate, const Value& gain);
// Of the halves a and b of the last axis: a * sigmoid(b), and silu(a) * b.
Value glu(const Value& x);
Value swiglu(const Value& x);

// x with its padding zeroed. The mask is 1 or 0 for each frame of each row, and has size 1 on x's other axes.
Value mask_frames(const Value& x, const Value& mask);

// In a stream: the frames that were kept from earlier runs, then those of x. Both are [batch, frames, channels].
Value prepend_past(const Value& past, const Value& x);
// What the next run takes as its past: the last frames of a result of `prepend_past`.
Value next_past(const Value& extended);

// The angles of rotary embeddings, which all the layers of a stack share: [batch or 1, count, size / 2].
struct Rotation {
  Value cos, sin;
};
// positions: i64 [batch or 1, count]. Pair i of a head is rotated by position / theta^(2i / size).
Rotation rotation(const Value& positions, int64_t head_size, double theta);
// x [batch, count, heads * size]. In each head, number i pairs with number i + size / 2.
// The node's inputs are x, cos and sin.
Value rotary(const Value& x, const Rotation& rotation);

// Transformer-XL's shift: from scores [batch, heads, frames, 2 frames] by distance, which run from frames - 1 down to
// -frames, to scores [batch, heads, frames, frames] by key.
Value relative_shift(const Value& scores);

// x [rows, ...], with the promise that it stays the same from one reset of the graph's states to the next. A format
// with variables computes it in the first run only.
Value once(const Value& x);

// Added to a score, it hides the key: its exponential is zero, yet the sum is finite in fp16.
constexpr double kMaskedScore = -30000;

struct AttentionOptions {
  int64_t heads = 1;
  int64_t kv_heads = 0;        // 0 is as many as `heads`.
  std::optional<float> scale;  // Of the scores; by default 1 / sqrt(head size).
  Value key_lengths;           // i64 [batch or 1]: later keys are padding.
  bool causal = false;  // The queries are the last of the keys that are not padding, and see none after their own.
  int64_t window = 0;   // With `causal`, how many keys a query sees, its own included; 0 is all.
  Value bias;           // Added to the scaled scores: [batch or 1, heads or 1, queries, keys].
};

// query [batch, queries, heads * size]; key and value [batch, keys, kv_heads * size], f32 or f16.
// The node's inputs are query, key, value, key_lengths and bias.
Value attention(const Value& query, const Value& key, const Value& value, const AttentionOptions& options);

// The operands of an attention node, for a writer that has a fused form.
struct HeadOperands {
  Value query, key, value;  // f32 [batch, heads, queries or keys, size].
  Value mask;  // Added to the scores, besides the bias: [batch or 1, 1, queries or 1, keys]. None if all are visible.
};
HeadOperands head_operands(const Value& attention);

// [batch, frames, heads * size] to [batch, heads, frames, size], and back.
Value split_heads(const Value& x, int64_t heads);
Value merge_heads(const Value& x);

// What a compound operation computes from its inputs, in operations that may be compound themselves. No value for a
// simple one.
Value definition_of(const Value& value);

}  // namespace voxport
