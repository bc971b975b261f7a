// Attention for many queries. Queries lie along the lanes of a vector, so keys and values are only ever broadcast and
// need no transposing, the softmax needs no sum across lanes, and any head size works.
#include <algorithm>
#include <limits>

#include "kernels/attention.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention_tiles.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// A strip is two vectors of queries. The strips of a task share each block of keys.
constexpr int64_t kStrip = 2 * kLanes;
constexpr int64_t kTaskQueries = 256;
constexpr int64_t kBlockKeys = 192;
constexpr int64_t kTileRows = 6;
constexpr float kLog2e = std::numbers::log2e_v<float>;

// A matrix whose elements are broadcast.
struct Scalars {
  const float* data;
  int64_t row_stride;
  int64_t depth_stride;
};

// result[row] = (kKeep ? result[row] * keep : 0) + sum over i of left[row, i] * right[i], all rows being strips.
template <int64_t kRows, bool kKeep>
HWY_INLINE void multiply_tile(Scalars left, const float* right, int64_t depth, const float* keep, float* result) {
  Floats sums[2 * kRows];
#pragma GCC unroll 16
  for (int64_t i = 0; i < 2 * kRows; ++i) {
    sums[i] = kKeep ? hn::Mul(load(result + (i * kLanes)), load(keep + (i % 2 * kLanes))) : splat(0);
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < depth; ++i) {
    const Floats first = load(right + (i * kStrip));
    const Floats second = load(right + (i * kStrip) + kLanes);
#pragma GCC unroll 8
    for (int64_t row = 0; row < kRows; ++row) {
      const Floats scalar = splat(left.data[(row * left.row_stride) + (i * left.depth_stride)]);
      sums[2 * row] = hn::MulAdd(scalar, first, sums[2 * row]);
      sums[(2 * row) + 1] = hn::MulAdd(scalar, second, sums[(2 * row) + 1]);
    }
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < 2 * kRows; ++i) store(sums[i], result + (i * kLanes));
}

template <bool kKeep, int64_t kRows = kTileRows>
HWY_INLINE void multiply(Scalars left, int64_t rows, const float* right, int64_t depth, const float* keep,
                         float* result) {
  for (; rows >= kRows; rows -= kRows, left.data += kRows * left.row_stride, result += kRows * kStrip) {
    multiply_tile<kRows, kKeep>(left, right, depth, keep, result);
  }
  if constexpr (kRows > 1) multiply<kKeep, kRows == kTileRows ? 4 : 1>(left, rows, right, depth, keep, result);
}

// One head of some queries of one batch row.
class HeadTask {
 public:
  HeadTask(const Attention& attention, int64_t batch, int64_t head, int64_t first_query, int64_t queries)
      : a_(attention),
        size_(attention.head_size),
        batch_(batch),
        head_(head),
        first_query_(first_query),
        queries_(queries) {
    thread_local hwy::AlignedVector<float> memory;
    const int64_t padded = parts(queries, kStrip) * kStrip;
    q_ = at_least(memory, (2 * padded * (size_ + 1)) + (kBlockKeys * (kStrip + (2 * size_))));
    y_ = q_ + (padded * size_);
    totals_ = y_ + (padded * size_);
    peaks_ = totals_ + padded;
    scores_ = peaks_ + padded;
    k_ = scores_ + (kBlockKeys * kStrip);
    v_ = k_ + (kBlockKeys * size_);
    std::fill(q_, peaks_, 0.0F);
    std::fill(peaks_, scores_, std::numeric_limits<float>::lowest());
  }

  void run() {
    read_queries();
    const int64_t keys = visible_keys(queries_ - 1);
    for (int64_t first_key = 0; first_key < keys; first_key += kBlockKeys) {
      const int64_t count = std::min(kBlockKeys, keys - first_key);
      read_block(a_.k, first_key, count, k_);
      read_block(a_.v, first_key, count, v_);
      for (int64_t strip = 0; strip < queries_; strip += kStrip) {
        const int64_t seen = std::min(count, visible_keys(std::min(strip + kStrip, queries_) - 1) - first_key);
        if (seen > 0) attend(strip, first_key, seen);
      }
    }
    write_results();
  }

 private:
  int64_t visible_keys(int64_t query) const { return a_.visible_keys(batch_, first_query_ + query); }
  // Where a query starts in q_ and y_; its elements are kStrip apart.
  int64_t column(int64_t query) const { return (query / kStrip * kStrip * size_) + (query % kStrip); }

  // Scores are in powers of two from here on.
  void read_queries() {
    const float scale = a_.scale * kLog2e;
    for (int64_t query = 0; query < queries_; ++query) {
      const float* from = a_.q.row<float>(batch_, first_query_ + query) + (head_ * size_);
      float* to = q_ + column(query);
      for (int64_t i = 0; i < size_; ++i) to[i * kStrip] = from[i] * scale;
    }
  }

  // Rows far apart would share a few cache sets.
  void read_block(const Sequence& sequence, int64_t first_key, int64_t count, float* to) const {
    const int64_t size = size_;
    const int64_t offset = head_ / (a_.heads / a_.kv_heads) * size;
    for (int64_t key = first_key; key < first_key + count; ++key, to += size) {
      if (a_.half_kv) {
        const uint16_t* from = sequence.row<uint16_t>(batch_, key) + offset;
        for (int64_t i = 0; i < size; i += kLanes) store(load(from + i, size - i), to + i, size - i);
      } else {
        const float* from = sequence.row<float>(batch_, key) + offset;
        for (int64_t i = 0; i < size; i += kLanes) store(load(from + i, size - i), to + i, size - i);
      }
    }
  }

  void attend(int64_t strip, int64_t first_key, int64_t keys) {
    multiply<false>({k_, size_, 1}, keys, q_ + column(strip), size_, nullptr, scores_);
    if (a_.bias.data != nullptr || a_.causal) bias_and_mask(strip, first_key, keys);
    HWY_ALIGN float keep[kStrip];
    for (int64_t lane = 0; lane < kStrip; lane += kLanes)
      store(soften(strip + lane, scores_ + lane, keys), keep + lane);
    multiply<true>({v_, 1, size_}, size_, scores_, keys, keep, y_ + column(strip));
  }

  void bias_and_mask(int64_t strip, int64_t first_key, int64_t keys) {
    for (int64_t query = strip; query < std::min(strip + kStrip, queries_); ++query) {
      float* scores = scores_ + (query - strip);
      const int64_t seen = std::clamp<int64_t>(visible_keys(query) - first_key, 0, keys);
      if (a_.bias.data != nullptr) {
        const float* bias = a_.bias.row(batch_, head_, first_query_ + query) + first_key;
        for (int64_t key = 0; key < seen; ++key) scores[key * kStrip] += bias[key] * kLog2e;
      }
      for (int64_t key = seen; key < keys; ++key) scores[key * kStrip] = -std::numeric_limits<float>::infinity();
    }
  }

  // Turns scores into weights relative to the highest score so far, and returns the factor for earlier sums.
  Floats soften(int64_t query, float* scores, int64_t keys) {
    const Floats before = load(peaks_ + query);
    Floats peak = before;
    for (int64_t key = 0; key < keys; ++key) peak = hn::Max(peak, load(scores + (key * kStrip)));
    const Floats keep = exp2_of_negative(hn::Sub(before, peak));
    Floats total = hn::Mul(load(totals_ + query), keep);
    for (int64_t key = 0; key < keys; ++key) {
      const Floats weight = exp2_of_negative(hn::Sub(load(scores + (key * kStrip)), peak));
      store(weight, scores + (key * kStrip));
      total = hn::Add(total, weight);
    }
    store(peak, peaks_ + query);
    store(total, totals_ + query);
    return keep;
  }

  void write_results() const {
    for (int64_t query = 0; query < queries_; ++query) {
      const float factor = totals_[query] > 0 ? 1 / totals_[query] : 0;
      const float* from = y_ + column(query);
      float* to = a_.y + (((((batch_ * a_.queries) + first_query_ + query) * a_.heads) + head_) * size_);
      for (int64_t i = 0; i < size_; ++i) to[i] = from[i * kStrip] * factor;
    }
  }

  const Attention& a_;
  int64_t size_;
  int64_t batch_;
  int64_t head_;
  int64_t first_query_;
  int64_t queries_;
  float* q_;       // [strips, size, kStrip]
  float* y_;       // The same, not yet divided by the totals.
  float* totals_;  // [queries]
  float* peaks_;   // [queries]
  float* scores_;  // [kBlockKeys, kStrip]
  float* k_;       // [kBlockKeys, size]
  float* v_;
};

void run_tiles(const Attention& a, const ParallelFor& parallel_for) {
  const int64_t blocks = parts(a.queries, kTaskQueries);
  parallel_for(a.batch * a.heads * blocks, [&](int64_t task) {
    const int64_t first = task % blocks * kTaskQueries;
    const int64_t head = task / blocks;
    HeadTask(a, head / a.heads, head % a.heads, first, std::min(kTaskQueries, a.queries - first)).run();
  });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_tiles);

void attend_in_tiles(const Attention& attention, const ParallelFor& parallel_for) {
  HWY_DYNAMIC_DISPATCH(run_tiles)(attention, parallel_for);
}

}  // namespace voxport::kernels
#endif
