// Attention for a few queries, as in a decoder's step. A task reads a span of keys and then of values, whole rows
// at a time for all heads unless that leaves threads idle; the spans' results are merged afterwards.
#include <algorithm>
#include <limits>

#include "kernels/attention/attention.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/attention_stream.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kSpanKeys = 256;
// A span is read as this many runs side by side, which memory serves nearly twice as fast as one run.
constexpr int64_t kRuns = 4;
constexpr float kLog2e = std::numbers::log2e_v<float>;
constexpr float kLowest = std::numeric_limits<float>::lowest();

// What a span adds to one head of one query is a Share: the weighted sum of its values, then these.
constexpr int64_t kPeak = 0;
constexpr int64_t kTotal = 1;
constexpr int64_t kShareExtras = 16;

// Of keys and values.
struct Heads {
  int64_t begin;
  int64_t end;
};

template <class Element>
class SpanTask {
 public:
  SpanTask(const Attention& attention, int64_t batch, int64_t query, int64_t first_key, Heads heads, float* shares)
      : a_(attention),
        heads_(heads),
        batch_(batch),
        query_(query),
        first_key_(first_key),
        keys_(std::min(kSpanKeys, attention.end_key(batch, query) - first_key)),
        run_length_(parts(keys_, kRuns)),
        shares_(shares) {
    thread_local hwy::AlignedVector<float> memory;
    scores_ = at_least(memory, a_.heads * kSpanKeys);
  }

  void run() {
    if (keys_ <= 0) return;
    for (int64_t key = 0; key < run_length_; ++key) score(key);
    for_each_head([&](int64_t head, int64_t /*offset*/) HWY_ATTR { soften(head); });
    for (int64_t key = 0; key < run_length_; ++key) add_values(key);
  }

 private:
  using Rows = std::array<const Element*, kRuns>;

  // The last row stands in for those past the end, whose weight is zero.
  HWY_INLINE Rows rows_at(const Sequence& sequence, int64_t key) const {
    Rows rows;
#pragma GCC unroll 4
    for (int64_t row = 0; row < kRuns; ++row) {
      rows[row] = sequence.row<Element>(batch_, first_key_ + std::min(key + (row * run_length_), keys_ - 1));
    }
    return rows;
  }

  // Calls visit(head, where its part of a row of keys or values starts).
  template <class Visit>
  HWY_INLINE void for_each_head(const Visit& visit) const {
    const int64_t size = a_.head_size;
    const int64_t sharing = a_.heads / a_.kv_heads;
    for (int64_t shared = heads_.begin, head = shared * sharing; shared < heads_.end; ++shared) {
      for (int64_t i = 0; i < sharing; ++i) visit(head++, shared * size);
    }
  }

  // One head's part of the rows that are read next. A short span ends before the hardware has seen its pattern.
  HWY_INLINE void prefetch(const Rows& rows, int64_t offset) const {
    constexpr int64_t kLineElements = 64 / sizeof(Element);
    for (int64_t i = 0; i < a_.head_size; i += kLineElements) {
#pragma GCC unroll 4
      for (int64_t row = 0; row < kRuns; ++row) hwy::Prefetch(rows[row] + offset + i);
    }
  }

  void score(int64_t key) {
    const int64_t size = a_.head_size;
    const Rows rows = rows_at(a_.k, key);
    const Rows next = key + 1 < run_length_ ? rows_at(a_.k, key + 1) : rows_at(a_.v, 0);
    const auto* query = a_.q.row<float>(batch_, query_);
    for_each_head([&](int64_t head, int64_t offset) HWY_ATTR {
      prefetch(next, offset);
      Floats sums[kRuns] = {splat(0), splat(0), splat(0), splat(0)};
      for_each_vector(size, [&](int64_t i, auto count) HWY_ATTR {
        const Floats q = load(query + (head * size) + i, count);
#pragma GCC unroll 4
        for (int64_t row = 0; row < kRuns; ++row)
          sums[row] = hn::MulAdd(q, load(rows[row] + offset + i, count), sums[row]);
      });
      const Floats pairs[] = {add_neighbours(sums[0], sums[1]), add_neighbours(sums[2], sums[3])};
      constexpr hn::Repartition<uint64_t, decltype(kF32)> kPairs;
      const auto first = hn::BitCast(kPairs, pairs[0]);
      const auto second = hn::BitCast(kPairs, pairs[1]);
      const Floats quads = hn::Add(hn::BitCast(kF32, hn::InterleaveLower(kPairs, first, second)),
                                   hn::BitCast(kF32, hn::InterleaveUpper(kPairs, first, second)));
      HWY_ALIGN float scores[kRuns];
      hn::Store(sum_of_quads(quads), kQuad, scores);
#pragma GCC unroll 4
      for (int64_t row = 0; row < kRuns; ++row) scores_[(head * kSpanKeys) + (row * run_length_) + key] = scores[row];
    });
  }

  // In every four lanes: two partial sums of a, in the even ones, and two of b.
  HWY_INLINE static Floats add_neighbours(Floats a, Floats b) {
    return hn::Add(hn::InterleaveLower(kF32, a, b), hn::InterleaveUpper(kF32, a, b));
  }

  float* share(int64_t head) const { return shares_ + (head * (a_.head_size + kShareExtras)); }

  void soften(int64_t head) {
    float* scores = scores_ + (head * kSpanKeys);
    const float* bias = a_.bias.data != nullptr ? a_.bias.row(batch_, head, query_) + first_key_ : nullptr;
    Floats peaks = splat(kLowest);
    for (int64_t key = 0; key < keys_; key += kLanes) {
      const Floats shift = bias != nullptr ? load(bias + key, keys_ - key) : splat(0);
      Floats value = hn::Mul(hn::MulAdd(load(scores + key), splat(a_.scale), shift), splat(kLog2e));
      value = hn::IfThenElse(hn::FirstN(kF32, keys_ - key), value, hn::Neg(hn::Inf(kF32)));
      store(value, scores + key);
      peaks = hn::Max(peaks, value);
    }
    const float peak = hn::ReduceMax(kF32, peaks);
    Floats total = splat(0);
    for (int64_t key = 0; key < keys_; key += kLanes) {
      const Floats weight = exp2_of_negative(hn::Sub(load(scores + key), splat(peak)));
      store(weight, scores + key);
      total = hn::Add(total, weight);
    }
    std::fill_n(share(head), a_.head_size, 0.0F);
    share(head)[a_.head_size + kPeak] = peak;
    share(head)[a_.head_size + kTotal] = hn::ReduceSum(kF32, total);
  }

  void add_values(int64_t key) {
    const int64_t size = a_.head_size;
    const Rows rows = rows_at(a_.v, key);
    const Rows next = rows_at(a_.v, key + 1);
    for_each_head([&](int64_t head, int64_t offset) HWY_ATTR {
      const float* scores = scores_ + (head * kSpanKeys) + key;
      const Floats weights[kRuns] = {splat(scores[0]), splat(scores[run_length_]), splat(scores[2 * run_length_]),
                                     splat(scores[3 * run_length_])};
      prefetch(next, offset);
      float* sums = share(head);
      for_each_vector(size, [&](int64_t i, auto count) HWY_ATTR {
        Floats sum = load(sums + i, count);
#pragma GCC unroll 4
        for (int64_t row = 0; row < kRuns; ++row)
          sum = hn::MulAdd(weights[row], load(rows[row] + offset + i, count), sum);
        store(sum, sums + i, count);
      });
    });
  }

  const Attention& a_;
  Heads heads_;
  int64_t batch_;
  int64_t query_;
  int64_t first_key_;
  int64_t keys_;
  int64_t run_length_;
  float* shares_;  // [heads] of them.
  float* scores_;  // [heads, kSpanKeys]
};

// Joins the shares of one head, which are `stride` apart.
void merge(const float* shares, int64_t spans, int64_t stride, int64_t size, float* y) {
  float peak = kLowest;
  for (int64_t span = 0; span < spans; ++span) peak = std::max(peak, shares[(span * stride) + size + kPeak]);
  std::fill_n(y, size, 0.0F);
  float total = 0;
  for (int64_t span = 0; span < spans; ++span, shares += stride) {
    const Floats factor = exp2_of_negative(splat(shares[size + kPeak] - peak));
    total += hn::GetLane(factor) * shares[size + kTotal];
    for_each_vector(size, [&](int64_t i, auto count) HWY_ATTR {
      store(hn::MulAdd(load(shares + i, count), factor, load(y + i, count)), y + i, count);
    });
  }
  const Floats factor = splat(total > 0 ? 1 / total : 0);
  for_each_vector(size,
                  [&](int64_t i, auto count) HWY_ATTR { store(hn::Mul(load(y + i, count), factor), y + i, count); });
}

void run_streaming(const Attention& a, const ParallelFor& parallel_for) {
  const auto spans_of = [&](int64_t batch, int64_t query) {
    return parts(a.end_key(batch, query) - a.first_key(batch, query), kSpanKeys);
  };
  int64_t spans = 0;
  for (int64_t batch = 0; batch < a.batch; ++batch) spans = std::max(spans, spans_of(batch, a.queries - 1));
  thread_local hwy::AlignedVector<float> memory;
  const int64_t share_size = a.head_size + kShareExtras;
  const int64_t stride = a.heads * share_size;
  float* shares = at_least(memory, a.batch * a.queries * spans * stride);  // [batch, queries, spans, heads]

  // Below this many numbers, handing out the work takes longer than doing it.
  constexpr int64_t kLeastToShare = 1 << 14;
  const bool alone = a.batch * spans == 1 && a.end_key(0, a.queries - 1) * a.kv_heads * a.head_size >= kLeastToShare;
  const int64_t pieces = alone ? std::min<int64_t>(a.kv_heads, 2) : 1;
  parallel_for(a.batch * spans * pieces, [&](int64_t task) {
    const int64_t batch = task / pieces / spans;
    const int64_t span = task / pieces % spans;
    const Heads heads{task % pieces * a.kv_heads / pieces, ((task % pieces) + 1) * a.kv_heads / pieces};
    for (int64_t query = 0; query < a.queries; ++query) {
      float* to = shares + (((((batch * a.queries) + query) * spans) + span) * stride);
      const int64_t first_key = a.first_key(batch, query) + (span * kSpanKeys);
      a.half_kv ? SpanTask<uint16_t>(a, batch, query, first_key, heads, to).run()
                : SpanTask<float>(a, batch, query, first_key, heads, to).run();
    }
  });
  for (int64_t row = 0; row < a.batch * a.queries; ++row) {
    const int64_t seen = spans_of(row / a.queries, row % a.queries);
    for (int64_t head = 0; head < a.heads; ++head) {
      merge(shares + (row * spans * stride) + (head * share_size), seen, stride, a.head_size,
            a.y + (((row * a.heads) + head) * a.head_size));
    }
  }
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_streaming);

void attend_streaming(const Attention& attention, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_streaming))(attention, parallel_for);
}

}  // namespace voxport::kernels
#endif
