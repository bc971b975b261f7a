// The coarse operations that networks are made of, and their definitions in simpler ones.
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
// (quantized - zero_point) * scale, with one scale, or one for each index of the first axis.
Value dequantize(const Value& quantized, const Value& scale, int zero_point = 0);

// Over the last axis.
Value layer_norm(const Value& x, const Value& gain, const Value& bias, float epsilon);
// x over the root of its mean square, times the gain [width]. With a shorter gain, as of one head, each run of that
// many numbers is normalised by itself.
Value rms_norm(const Value& x, const Value& gain, float epsilon);
// The exact form, with erf.
Value gelu(const Value& x);
Value silu(const Value& x);

// How far rotary embeddings turn each position, which all the layers of a stack share: [batch or 1, count, size / 2].
struct Rotation {
  Value cos, sin;
};
// positions: i64 [batch or 1, count]. Pair i of a head turns by position / theta^(2i / size).
Rotation rotation(const Value& positions, int64_t head_size, double theta);
// x [batch, count, heads * size]. In each head, number i pairs with number i + size / 2.
// The node's inputs are x, cos and sin.
Value rotary(const Value& x, const Rotation& rotation);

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
