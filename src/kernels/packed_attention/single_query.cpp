// Packed attention for one query at a time. Keys lie along the lanes of a vector, and then the values' channels do.
#include <cmath>

#include "kernels/packed_attention/packed_attention.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/packed_attention/single_query.cpp"
#include <hwy/foreach_target.h>

#include "kernels/packed_attention/query-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kVectors = kBlockKeys / kLanes;

// One of 2 * kGroupSteps shares of a block, taken from four places, which memory serves faster than one run.
HWY_INLINE void prefetch_share(const KeyBlock* block, int64_t share) {
  constexpr int64_t kLine = 64;
  constexpr int64_t kQuarter = sizeof(KeyBlock) / 4;
  const char* start = reinterpret_cast<const char*>(block);
#pragma GCC unroll 4
  for (int64_t quarter = 0; quarter < 4; ++quarter)
    __builtin_prefetch(start + (quarter * kQuarter) + (share * kLine), /*rw=*/0, /*locality=*/2);
}

class Query {
 public:
  Query(const PackedAttention& a, const uint16_t* query) {
    read_query(a, query, rotated_);
    quantize_query(rotated_, quantized_);
  }

  HWY_INLINE void attend(const KeyBlock& block, const BlockPart& part, const KeyBlock* next) {
    HWY_ALIGN float weights[kBlockKeys];
    const float top = soften(block, part, next, weights);
    const float scale = choose_scale(weights);
    HWY_ALIGN int8_t levels[kBlockKeys];
    round_group(weights, 1 / scale, levels);
    // Not of the levels, so that a weight which became 0 still counts, with the block's mean value.
    Floats masses = splat(0);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kBlockKeys; i += kLanes) masses = hn::Add(masses, load(weights + i));
    const float mass = hn::ReduceSum(kF32, masses) / scale;

    Sum sums[kVectors];
#pragma GCC unroll 16
    // NOLINTNEXTLINE(modernize-loop-convert): GCC would keep the sums in memory.
    for (int64_t v = 0; v < kVectors; ++v) sums[v] = hn::Zero(hn::DFromV<Sum>());
    for (int64_t step = 0; step < kGroupSteps; ++step) {
      prefetch_share(next, kFirstValueShare + step);
      const Bytes four = hn::BitCast(kU8, broadcast_step(levels + (4 * step)));
#pragma GCC unroll 16
      for (int64_t v = 0; v < kVectors; ++v)
        sums[v] = multiply_add(four, hn::BitCast(kI32, hn::LoadU(kI8, block.values[step][v * kLanes])), sums[v]);
    }
    const float peak = std::max(peak_, top);
    const Floats keep = exp2_of_negative(splat(std::exchange(peak_, peak) - peak));
    const Floats gain = hn::Mul(exp2_of_negative(splat(top - peak)), splat(scale * part.weight));
    total_ = (total_ * hn::GetLane(keep)) + (mass * hn::GetLane(gain));
#pragma GCC unroll 16
    for (int64_t v = 0; v < kVectors; ++v) {
      const int64_t i = v * kLanes;
      const Floats added = hn::MulAdd(to_floats(sums[v]), load(block.value_scales + i),
                                      hn::Mul(load(block.value_mean + i), splat(mass)));
      store(hn::MulAdd(added, gain, hn::Mul(load(sums_ + i), keep)), sums_ + i);
    }
  }

  void write(int64_t size, float* y) const {
    for_each_vector(size, [&](int64_t i, auto count)
                              HWY_ATTR { store(hn::Mul(load(sums_ + i), splat(1 / total_)), y + i, count); });
  }

 private:
  static constexpr int64_t kFirstValueShare = (sizeof(KeyBlock) / 4 / 64) - kGroupSteps;

  // Gives each key 2^(score - top), and returns that top score.
  HWY_INLINE float soften(const KeyBlock& block, const BlockPart& part, const KeyBlock* next, float* weights) const {
    Sum sums[kVectors];
#pragma GCC unroll 16
    // NOLINTNEXTLINE(modernize-loop-convert): GCC would keep the sums in memory.
    for (int64_t v = 0; v < kVectors; ++v)
      sums[v] = hn::BitCast(hn::DFromV<Sum>(), hn::Set(kI32, quantized_.starts[0]));
    for (int64_t step = 0; step < kGroupSteps; ++step) {
      prefetch_share(next, step);
      const Ints four = broadcast_step(quantized_.levels[0] + (4 * step));
#pragma GCC unroll 16
      for (int64_t v = 0; v < kVectors; ++v)
        sums[v] = multiply_add(as_weights(hn::LoadU(kU8, block.keys[step][v * kLanes])), four, sums[v]);
    }
    for (int64_t share = kGroupSteps; share < kFirstValueShare; ++share) prefetch_share(next, share);
    Floats tops = splat(kNoScore);
    Floats of_mean = splat(0);
#pragma GCC unroll 16
    for (int64_t v = 0; v < kVectors; ++v) {
      const int64_t i = v * kLanes;
      const Ints key = hn::Iota(kI32, i);
      const auto seen = hn::And(hn::Ge(key, hn::Set(kI32, part.first)), hn::Lt(key, hn::Set(kI32, part.end)));
      const Floats scales = hn::Mul(load(block.key_scales + i), splat(quantized_.scales[0]));
      const Floats score = hn::MulAdd(to_floats(sums[v]), scales, load(block.log_counts + i));
      store(hn::IfThenElse(hn::RebindMask(kF32, seen), score, splat(kNoScore)), weights + i);
      tops = hn::Max(tops, load(weights + i));
      of_mean = hn::MulAdd(load(rotated_ + i), load(block.key_mean + i), of_mean);
    }
    tops = hn::MaxOfLanes(kF32, tops);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kBlockKeys; i += kLanes)
      store(exp2_of_negative(hn::Sub(load(weights + i), tops)), weights + i);
    return hn::GetLane(tops) + hn::ReduceSum(kF32, of_mean);
  }

  TileGroup quantized_;
  HWY_ALIGN Head rotated_;
  HWY_ALIGN Head sums_{};
  float peak_ = kNoScore;
  float total_ = 0;
};

void attend_head(const PackedAttention& a, int64_t row, int64_t head) {
  const std::vector<BlockPart>& keys = a.keys[row];
  for (int64_t index = 0; index < a.queries; ++index) {
    Query query(a, a.query(row, index, head));
    for (size_t i = 0; i < keys.size(); ++i) {
      // After the last block comes the next head's first, which is likely this thread's next task.
      const KeyBlock* next = i + 1 < keys.size() ? keys[i + 1].block + head : keys[0].block + head + 1;
      query.attend(keys[i].block[head], keys[i], next);
    }
    query.write(a.head_size, a.result(row, index, head));
  }
}

void run_single_queries(const PackedAttention& a, const ParallelFor& parallel_for) {
  parallel_for(std::ssize(a.keys) * a.heads, [&](int64_t task) { attend_head(a, task / a.heads, task % a.heads); });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_single_queries);

void attend_query_by_query(const PackedAttention& attention, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_single_queries))(attention, parallel_for);
}

}  // namespace voxport::kernels
#endif
