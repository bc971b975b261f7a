// softmax(q k^T * scale + bias) v, with no score matrix in memory.
#pragma once

#include <algorithm>

#include "kernels/common.h"

namespace voxport::kernels {

// [batch, positions, heads * head size], which may be a slice of wider rows. Strides are in elements.
struct Sequence {
  const void* data = nullptr;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;

  template <class Element>
  const Element* row(int64_t batch, int64_t position) const {
    return static_cast<const Element*>(data) + (batch * batch_stride) + (position * row_stride);
  }
};

// Rows of `keys` floats. A stride of 0 repeats them along that axis.
struct ScoreBias {
  const float* data = nullptr;
  int64_t batch_stride = 0;
  int64_t head_stride = 0;
  int64_t query_stride = 0;

  const float* row(int64_t batch, int64_t head, int64_t query) const {
    return data + (batch * batch_stride) + (head * head_stride) + (query * query_stride);
  }
};

// A query that sees no key gives zeros.
struct Attention {
  int64_t batch = 0;
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;  // Divides `heads`.
  int64_t head_size = 0;
  Sequence q;
  Sequence k;
  Sequence v;
  bool half_kv = false;  // k and v are f16 instead of f32.
  // [batch], or null for all keys. Keys past a row's length are never read.
  const int64_t* lengths = nullptr;
  // The queries are the last positions within the length, and each sees the keys up to its own.
  bool causal = false;
  int64_t window = 0;  // With `causal`, how many keys a query sees; 0 is all.
  float scale = 1;
  ScoreBias bias;
  // Allows products of 16-bit integers, about as exact as f16, where they are faster.
  bool quantized = false;
  float* y = nullptr;  // [batch, queries, heads * head size]

  // A query sees the keys from first_key up to end_key.
  int64_t first_key(int64_t row, int64_t query) const {
    return window > 0 ? std::max<int64_t>(0, end_key(row, query) - window) : 0;
  }
  int64_t end_key(int64_t row, int64_t query) const {
    const int64_t length = lengths != nullptr ? lengths[row] : keys;
    return causal ? length - queries + query + 1 : length;
  }
};

// Throws if a length is negative or past the keys.
void run(const Attention& attention, const ParallelFor& parallel_for);

// The ways that `run` chooses between: bound by arithmetic for many queries, and by memory for a few.
void attend_in_tiles(const Attention& attention, const ParallelFor& parallel_for);
void attend_streaming(const Attention& attention, const ParallelFor& parallel_for);

}  // namespace voxport::kernels
