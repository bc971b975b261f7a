// Attention over keys and values in bytes, of which some may have been stored earlier. Those bytes pass between graphs
// in the kernel's own format, so no rule can choose this: a tuned layout for int8 asks for it.
#pragma once

#include "graph/value.h"

namespace voxport::fusion {

// Packed keys and values are u8 [batch, blocks, block_bytes(heads)].
int64_t block_bytes(int64_t heads);
Dim key_blocks(const Dim& positions);
bool can_pack_heads(int64_t head_size);

// Each is f32 [1, positions, heads * head size].
Value pack_keys(const Value& keys, const Value& values, int64_t heads);

// Stored keys are merged, so that few stand for many positions. Both tensors are packed, and have one row.
int64_t merged_blocks(int64_t positions);
void merge_keys(const Tensor& packed, int64_t positions, const Tensor& merged);

// For checking a graph: whether a value is packed, and the numbers that its bytes stand for, with the keys rotated.
bool holds_packed_keys(const Value& value);
Tensor unpack_keys(const Tensor& packed);

// Every query attends to `positions` in all: to its row's own keys, and from where those end to the stored ones.
struct StoredKeys {
  Value packed;  // Merged. It may have no blocks if no row needs any.
  int64_t positions;
};

struct SelfAttention {
  Value result;
  Value packed;  // The own keys and values.
};
// The three are f32 [1, own positions, heads * head size], and slices of one projection.
SelfAttention packed_self_attention(const Value& query, const Value& key, const Value& value, const StoredKeys& stored,
                                    int64_t heads);

// `runs` i64 [batch, any, 3] chooses each row's own keys: the first, the end, and for how many positions they stand.
// It is as if each run were repeated to fill those.
Value packed_cross_attention(const Value& query, const Value& packed, const Value& runs, const StoredKeys& stored,
                             int64_t heads);

}  // namespace voxport::fusion
