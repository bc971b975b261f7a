// Attention for many queries. Queries lie along the lanes of a vector, so keys and values are only ever broadcast and
// need no transposing, the softmax needs no sum across lanes, and any head size works.
//
// With kPairs, the operands of both products are quantized to 16-bit integers, and the place of one float holds two
// that are neighbours along the depth of the product.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/attention/attention.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/attention_tiles.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// A strip is two vectors of queries. The strips of a task share each block of keys.
constexpr int64_t kStrip = 2 * kLanes;
constexpr int64_t kTaskQueries = 384;
constexpr int64_t kBlockKeys = 192;
constexpr int64_t kTileRows = 6;
constexpr int64_t kLineFloats = 16;
constexpr float kLowest = std::numeric_limits<float>::lowest();
constexpr float kHidden = -std::numeric_limits<float>::infinity();
constexpr float kLog2e = std::numbers::log2e_v<float>;

// A block's sum of weights times values must fit 32 bits.
constexpr float kLargestWeightLevel = 8191;
constexpr float kLargestValueLevel = 1023;
static_assert(kLargestWeightLevel * kLargestValueLevel * kBlockKeys < INT32_MAX);
// Stands in for the largest of numbers that are all zero.
constexpr float kTiny = 1e-15F;

// For each query of a strip: result = product * gain + result * keep.
struct Factors {
  HWY_ALIGN float gain[kStrip];
  HWY_ALIGN float keep[kStrip];
};

HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) { return hn::MulAdd(a, b, sum); }
HWY_INLINE Ints multiply_add(Floats a, Floats b, Ints sum) {
  Ints unused = hn::Zero(kI32);
  sum = hn::ReorderWidenMulAccumulate(kI32, hn::BitCast(kI16, a), hn::BitCast(kI16, b), sum, unused);
  return hn::RearrangeToOddPlusEven(sum, unused);
}
HWY_INLINE Floats to_floats(Floats sum) { return sum; }
HWY_INLINE Floats to_floats(Ints sum) { return hn::ConvertTo(kF32, sum); }

// The product of `left` and right [depth, kStrip]. Keys are [rows, stride] and overwrite `result`; values are
// [depth, stride] and add to it.
template <class Sum, bool kValues, int64_t kRows>
HWY_NOINLINE void multiply_tile(const float* left, int64_t stride, const float* right, int64_t depth,
                                const Factors& factors, float* result) {
  Sum sums[2 * kRows];
#pragma GCC unroll 16
  for (int64_t j = 0; j < 2 * kRows; ++j) sums[j] = hn::Zero(hn::DFromV<Sum>());
  for (int64_t i = 0; i < depth; ++i) {
    const Floats halves[] = {load(right + (i * kStrip)), load(right + (i * kStrip) + kLanes)};
#pragma GCC unroll 16
    for (int64_t j = 0; j < 2 * kRows; ++j) {
      sums[j] =
          multiply_add(splat(left[kValues ? (i * stride) + (j / 2) : (j / 2 * stride) + i]), halves[j % 2], sums[j]);
      keep_in_register(sums[j]);
    }
  }
#pragma GCC unroll 16
  for (int64_t j = 0; j < 2 * kRows; ++j) {
    Floats value = hn::Mul(to_floats(sums[j]), load(factors.gain + (j % 2 * kLanes)));
    if constexpr (kValues)
      value = hn::MulAdd(load(result + (j * kLanes)), load(factors.keep + (j % 2 * kLanes)), value);
    store(value, result + (j * kLanes));
  }
}

template <class Sum, bool kValues, int64_t kRows = kTileRows>
HWY_INLINE void multiply(const float* left, int64_t stride, int64_t rows, const float* right, int64_t depth,
                         const Factors& factors, float* result) {
  for (; rows >= kRows; rows -= kRows, left += kValues ? kRows : kRows * stride, result += kRows * kStrip) {
    multiply_tile<Sum, kValues, kRows>(left, stride, right, depth, factors, result);
  }
  if constexpr (kRows > 1)
    multiply<Sum, kValues, kRows == kTileRows ? 4 : 1>(left, stride, rows, right, depth, factors, result);
}

// first * factor and second * factor, rounded, as the two halves of each lane.
HWY_INLINE Floats pair_up(Floats first, Floats second, Floats factor) {
  const auto low = hn::BitCast(kI16, hn::MulAdd(first, factor, splat(kRounder)));
  const auto high = hn::ShiftLeft<16>(hn::BitCast(kI32, hn::MulAdd(second, factor, splat(kRounder))));
  return hn::BitCast(kF32, hn::OddEven(hn::BitCast(kI16, high), low));
}

// One head of some queries of one batch row.
template <bool kPairs>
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
    q_ = at_least(memory, (padded * ((2 * size_) + 3)) + (kBlockKeys * (kStrip + size_ + v_stride())));
    y_ = q_ + (padded * size_);
    totals_ = y_ + (padded * size_);
    peaks_ = totals_ + padded;
    q_scales_ = peaks_ + padded;
    scores_ = q_scales_ + padded;
    k_ = scores_ + (kBlockKeys * kStrip);
    v_ = k_ + (kBlockKeys * size_);
    std::fill(q_, peaks_, 0.0F);
    std::fill(peaks_, q_scales_, kLowest);
    std::fill(q_scales_, scores_, a_.scale * kLog2e);
  }

  void run() {
    read_queries();
    if constexpr (kPairs) quantize_queries();
    const int64_t keys = end_key(queries_ - 1);
    for (int64_t first_key = window_start(0); first_key < keys; first_key += kBlockKeys) {
      const int64_t count = std::min(kBlockKeys, keys - first_key);
      const float largest_k = read_block(a_.k, first_key, count, k_, size_);
      const float largest_v = read_block(a_.v, first_key, count, v_, v_stride());
      if constexpr (kPairs) quantize_block(count, largest_k, largest_v);
      for (int64_t strip = 0; strip < queries_; strip += kStrip) {
        const int64_t seen = std::min(count, end_key(std::min(strip + kStrip, queries_) - 1) - first_key);
        if (seen > 0 && window_start(strip) < first_key + count) attend(strip, first_key, seen);
      }
    }
    write_results();
  }

 private:
  using Sum = std::conditional_t<kPairs, Ints, Floats>;
  static int64_t depth(int64_t count) { return kPairs ? parts(count, 2) : count; }
  // Values are read down their columns, which must spread over the sets of the cache.
  int64_t v_stride() const { return size_ + kLineFloats; }
  // Of queries and keys.
  float largest_level() const {
    return std::floor(std::sqrt(static_cast<float>(INT32_MAX) / static_cast<float>(size_))) - 1;
  }

  int64_t window_start(int64_t query) const { return a_.first_key(batch_, first_query_ + query); }
  int64_t end_key(int64_t query) const { return a_.end_key(batch_, first_query_ + query); }
  // Where a query starts in q_ and y_; its elements are kStrip apart.
  int64_t column(int64_t query) const { return (query / kStrip * kStrip * size_) + (query % kStrip); }

  void read_queries() {
    for (int64_t query = 0; query < queries_; ++query) {
      const float* from = a_.q.row<float>(batch_, first_query_ + query) + (head_ * size_);
      float* to = q_ + column(query);
      for (int64_t i = 0; i < size_; ++i) to[i * kStrip] = from[i];
    }
  }

  void quantize_queries() {
    for (int64_t query = 0; query < queries_; query += kLanes) {
      float* q = q_ + column(query);
      Floats largest = splat(kTiny);
      for (int64_t i = 0; i < size_; ++i) largest = hn::Max(largest, hn::Abs(load(q + (i * kStrip))));
      const Floats factor = hn::Div(splat(largest_level()), largest);
      for (int64_t i = 0; i < size_; i += 2) {
        store(pair_up(load(q + (i * kStrip)), load(q + ((i + 1) * kStrip)), factor), q + (i / 2 * kStrip));
      }
      store(hn::Div(load(q_scales_ + query), factor), q_scales_ + query);
    }
  }

  // Copies rows together, since far apart they would share a few cache sets. Returns the largest magnitude.
  float read_block(const Sequence& sequence, int64_t first_key, int64_t count, float* to, int64_t stride) const {
    const int64_t size = size_;
    const int64_t offset = head_ / (a_.heads / a_.kv_heads) * size;
    Floats largest = splat(kTiny);
    constexpr int64_t kRowsAhead = 8;
    const auto copy = [&](const auto* from) HWY_ATTR {
      for (int64_t i = 0; i < size; i += kLineFloats)
        hwy::Prefetch(from + (kRowsAhead * sequence.row_stride) + offset + i);
      for_each_vector(size, [&](int64_t i, auto lanes) HWY_ATTR {
        const Floats values = load(from + offset + i, lanes);
        largest = hn::Max(largest, hn::Abs(values));
        store(values, to + i, lanes);
      });
    };
    for (int64_t key = first_key; key < first_key + count; ++key, to += stride) {
      a_.half_kv ? copy(sequence.row<uint16_t>(batch_, key)) : copy(sequence.row<float>(batch_, key));
    }
    return hn::ReduceMax(kF32, largest);
  }

  void quantize_block(int64_t count, float largest_k, float largest_v) {
    const int64_t size = size_;
    k_scale_ = largest_k / largest_level();
    const Floats k_factor = splat(1 / k_scale_);
    for (int64_t i = 0; i < count * size; i += 2 * kLanes) {
      const Floats first = load(k_ + i);
      const Floats second = load(k_ + i + kLanes);
      store(pair_up(hn::ConcatEven(kF32, second, first), hn::ConcatOdd(kF32, second, first), k_factor), k_ + (i / 2));
    }
    // An odd last value is paired with whatever follows, whose weight is zero.
    const int64_t stride = v_stride();
    v_scale_ = largest_v / kLargestValueLevel;
    const Floats v_factor = splat(1 / v_scale_);
    for (int64_t key = 0; key < count; key += 2) {
      const float* from = v_ + (key * stride);
      float* to = v_ + (key / 2 * stride);
      for_each_vector(size, [&](int64_t i, auto lanes) HWY_ATTR {
        store(pair_up(load(from + i, lanes), load(from + stride + i, lanes), v_factor), to + i, lanes);
      });
    }
  }

  void attend(int64_t strip, int64_t first_key, int64_t keys) {
    Factors factors;
    for (int64_t i = 0; i < kStrip; i += kLanes)
      store(hn::Mul(load(q_scales_ + strip + i), splat(k_scale_)), factors.gain + i);
    multiply<Sum, false>(k_, depth(size_), keys, q_ + column(strip), depth(size_), factors, scores_);
    if (a_.bias.data != nullptr || a_.causal) bias_and_mask(strip, first_key, keys);
    if (keys % 2 != 0) std::fill_n(scores_ + (keys * kStrip), kStrip, kHidden);
    for (int64_t lane = 0; lane < kStrip; lane += kLanes) soften(strip, lane, keys, factors);
    multiply<Sum, true>(v_, v_stride(), size_, scores_, depth(keys), factors, y_ + column(strip));
  }

  void bias_and_mask(int64_t strip, int64_t first_key, int64_t keys) {
    for (int64_t query = strip; query < std::min(strip + kStrip, queries_); ++query) {
      float* scores = scores_ + (query - strip);
      const int64_t seen = std::clamp<int64_t>(end_key(query) - first_key, 0, keys);
      if (a_.bias.data != nullptr) {
        const float* bias = a_.bias.row(batch_, head_, first_query_ + query) + first_key;
        for (int64_t key = 0; key < seen; ++key) scores[key * kStrip] += bias[key] * kLog2e;
      }
      const int64_t passed = std::min(seen, window_start(query) - first_key);
      for (int64_t key = 0; key < passed; ++key) scores[key * kStrip] = kHidden;
      for (int64_t key = seen; key < keys; ++key) scores[key * kStrip] = kHidden;
    }
  }

  // Turns the scores of one vector of queries into weights, and finds how they join those of earlier blocks.
  void soften(int64_t strip, int64_t lane, int64_t keys, Factors& factors) {
    float* scores = scores_ + lane;
    Floats top = splat(kLowest);
    for (int64_t i = 0; i < keys * kStrip; i += 2 * kStrip)
      top = hn::Max(top, hn::Max(load(scores + i), load(scores + i + kStrip)));
    Sum sum = hn::Zero(hn::DFromV<Sum>());
    for (int64_t i = 0; i < keys * kStrip; i += 2 * kStrip) {
      const Floats first = exp2_of_negative(hn::Sub(load(scores + i), top));
      const Floats second = exp2_of_negative(hn::Sub(load(scores + i + kStrip), top));
      if constexpr (kPairs) {
        const Floats pairs = pair_up(first, second, splat(kLargestWeightLevel));
        store(pairs, scores + (i / 2));
        sum = multiply_add(pairs, hn::BitCast(kF32, hn::Set(kI16, 1)), sum);
      } else {
        store(first, scores + i);
        store(second, scores + i + kStrip);
        sum = hn::Add(sum, hn::Add(first, second));
      }
    }
    const int64_t query = strip + lane;
    const Floats peak = hn::Max(load(peaks_ + query), top);
    const Floats keep = exp2_of_negative(hn::Sub(load(peaks_ + query), peak));
    const Floats gain = exp2_of_negative(hn::Sub(top, peak));
    store(peak, peaks_ + query);
    store(hn::MulAdd(to_floats(sum), gain, hn::Mul(load(totals_ + query), keep)), totals_ + query);
    store(keep, factors.keep + lane);
    store(hn::Mul(gain, splat(v_scale_)), factors.gain + lane);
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
  float* q_;         // [strips, size, kStrip]
  float* y_;         // The same, not yet divided by the totals.
  float* totals_;    // [queries]
  float* peaks_;     // [queries]
  float* q_scales_;  // [queries]; they also turn scores into powers of two.
  float* scores_;    // [kBlockKeys, kStrip]
  float* k_;         // [kBlockKeys, size]
  float* v_;         // [kBlockKeys, v_stride()]
  float k_scale_ = 1;
  float v_scale_ = 1;
};

void run_tiles(const Attention& a, const ParallelFor& parallel_for) {
  constexpr bool kHasPairProduct = HWY_ARCH_X86;
  const bool pairs = a.quantized && a.head_size % 2 == 0;
  const int64_t blocks = parts(a.queries, kTaskQueries);
  parallel_for(a.batch * a.heads * blocks, [&](int64_t task) {
    const int64_t first = task % blocks * kTaskQueries;
    const int64_t head = task / blocks;
    const int64_t count = std::min(kTaskQueries, a.queries - first);
    pairs ? HeadTask<kHasPairProduct>(a, head / a.heads, head % a.heads, first, count).run()
          : HeadTask<false>(a, head / a.heads, head % a.heads, first, count).run();
  });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_tiles);

void attend_in_tiles(const Attention& attention, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_tiles))(attention, parallel_for);
}

}  // namespace voxport::kernels
#endif
