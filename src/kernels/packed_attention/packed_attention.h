// Attention over keys and values that were packed into bytes once, and are then read where they are. A row's own keys
// may end early, and stored ones, which all rows share, continue them.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/attention/attention.h"
#include "kernels/linear/packed_weights.h"

namespace voxport::kernels {

constexpr int64_t kBlockKeys = 64;
// A smaller head is filled up with zeros.
constexpr int64_t kPackedHeadSize = kGroupInputs;

// 64 keys and values of one head, the same on every CPU. Both are quantized about their means, within the linear
// kernel's bounds: the keys as its weights are, and the values as its inputs. Keys are rotated, as queries then are.
struct KeyBlock {
  // At its length before the rotation.
  float key(int64_t index, int64_t channel) const {
    const int level = keys[channel / 4][index][channel % 4] - kLargestWeight;
    return ((static_cast<float>(level) * key_scales[index]) + key_mean[channel]) / 8;
  }
  float value(int64_t index, int64_t channel) const {
    const int8_t level = values[index / 4][channel][index % 4];
    return (static_cast<float>(level) * value_scales[channel]) + value_mean[channel];
  }

  uint8_t keys[kGroupSteps][kBlockKeys][4];        // By four channels, then by key. Their zero is kLargestWeight.
  int8_t values[kGroupSteps][kPackedHeadSize][4];  // By four keys, then by channel.
  float key_scales[kBlockKeys];
  float value_scales[kPackedHeadSize];
  float key_mean[kPackedHeadSize];
  float value_mean[kPackedHeadSize];
  float log_counts[kBlockKeys];  // Base 2, of how many keys were merged into each.
};

struct KeyPacking {
  int64_t keys = 0;
  int64_t heads = 0;
  int64_t head_size = 0;
  Sequence k;  // f16, of one row.
  Sequence v;
  KeyBlock* blocks = nullptr;  // [parts(keys, kBlockKeys), heads]
};

void run(const KeyPacking& packing, const ParallelFor& parallel_for);

// Alike keys, and their values, are replaced by their means. Each span of positions keeps a few keys of its own, so
// that a row can take the merged keys from any span on.
constexpr int64_t kSpanPositions = 50;
constexpr int64_t kSpanKeys = 6;
constexpr int64_t merged_keys(int64_t positions) { return parts(positions, kSpanPositions) * kSpanKeys; }

struct KeyMerging {
  int64_t keys = 0;
  int64_t heads = 0;
  const KeyBlock* blocks = nullptr;  // [parts(keys, kBlockKeys), heads]
  KeyBlock* merged = nullptr;        // [parts(merged_keys(keys), kBlockKeys), heads]
};

void run(const KeyMerging& merging);

// The keys from `first` up to `end`, which is later. Each counts `weight` times.
struct KeyRun {
  const KeyBlock* blocks;  // [blocks, heads]
  int64_t first;
  int64_t end;
  float weight = 1;
};

// The part of a run that lies in one block.
struct BlockPart {
  const KeyBlock* block;  // Of the first head.
  int64_t first;
  int64_t end;
  float weight;
};

inline std::vector<BlockPart> block_parts(std::span<const KeyRun> runs, int64_t heads) {
  std::vector<BlockPart> found;
  for (const KeyRun& run : runs) {
    for (int64_t start = run.first / kBlockKeys * kBlockKeys; start < run.end; start += kBlockKeys) {
      found.push_back({run.blocks + (start / kBlockKeys * heads), std::max<int64_t>(run.first - start, 0),
                       std::min(run.end - start, kBlockKeys), run.weight});
    }
  }
  return found;
}

struct PackedAttention {
  int64_t queries = 0;
  int64_t heads = 0;
  int64_t head_size = 0;
  Sequence q;  // f16.
  // For each row of the batch, at least one.
  std::span<const std::vector<BlockPart>> keys;
  float scale = 1;
  float* y = nullptr;  // [batch, queries, heads * head size]

  const uint16_t* query(int64_t row, int64_t index, int64_t head) const {
    return q.row<uint16_t>(row, index) + (head * head_size);
  }
  float* result(int64_t row, int64_t index, int64_t head) const {
    return y + (((((row * queries) + index) * heads) + head) * head_size);
  }
};

// For a decoder, which waits for memory. A query's result does not depend on the others.
void attend_query_by_query(const PackedAttention& attention, const ParallelFor& parallel_for);
// For an encoder: one row of many queries, and weights of 1.
void attend_all_queries(const PackedAttention& attention, const ParallelFor& parallel_for);

// What that does on a CPU with AMX.
void attend_with_amx(const PackedAttention& attention, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
