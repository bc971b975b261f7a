// Packed attention for many queries. They lie along the lanes of a vector, so keys and values are only ever broadcast,
// and the softmax needs no sum across lanes.
#include "kernels/packed_attention/packed_attention.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/packed_attention/strips.cpp"
#include <hwy/foreach_target.h>

#include "kernels/packed_attention/query-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// A strip is the queries that are multiplied at once. The strips of a task share each block of keys.
constexpr int64_t kStripVectors = kHasDotProduct && kLanes == 4 ? 4 : 2;
constexpr int64_t kStrip = kStripVectors * kLanes;
constexpr int64_t kTaskQueries = 64;
// With the strip's vectors, as many sums as the registers hold.
constexpr int64_t kRowsAtOnce = kLanes == 16 ? 8 : (kLanes == 8 ? 6 : 4);

using Column = float[kStrip];  // A number for each query of a strip.
using Steps = int32_t[kGroupSteps][kStrip];
using Levels = uint8_t[kGroupSteps][kBlockKeys][4];

// 2^x for x <= 0, within 0.2% of it, which is less than rounding to a byte leaves.
HWY_INLINE Floats rough_exp2(Floats x) {
  x = hn::Max(x, splat(-30));
  const Floats rounded = hn::Add(x, splat(kRounder));
  const Floats rest = hn::Sub(x, hn::Sub(rounded, splat(kRounder)));
  const Floats power = hn::MulAdd(hn::MulAdd(rest, splat(0.23985F), splat(0.70294F)), rest, splat(1));
  return hn::BitCast(kF32, hn::Add(hn::BitCast(kI32, power), hn::ShiftLeft<23>(hn::BitCast(kI32, rounded))));
}

// Calls visit(row, lane, products) for some rows of a block's keys or values, and each vector of a strip.
template <bool kKeys, int64_t kRows, class Visit>
HWY_NOINLINE void multiply_rows(const Levels& block, int64_t row, const Steps& strip, const int32_t* starts,
                                const Visit visit) {
  Sum sums[kRows][kStripVectors];
#pragma GCC unroll 16
  for (int64_t i = 0; i < kRows * kStripVectors; ++i) {
    const Ints start = kKeys ? hn::Load(kI32, starts + (i % kStripVectors * kLanes)) : hn::Zero(kI32);
    sums[i / kStripVectors][i % kStripVectors] = hn::BitCast(hn::DFromV<Sum>(), start);
  }
#pragma GCC unroll 16
  for (int64_t step = 0; step < kGroupSteps; ++step) {
    Ints lanes[kStripVectors];
#pragma GCC unroll 8
    for (int64_t i = 0; i < kRows; ++i) {
      const Ints four = broadcast_step(reinterpret_cast<const int8_t*>(block[step][row + i]));
#pragma GCC unroll 4
      for (int64_t v = 0; v < kStripVectors; ++v) {
        if (i == 0) lanes[v] = hn::Load(kI32, strip[step] + (v * kLanes));
        sums[i][v] = kKeys ? multiply_add(as_weights(hn::BitCast(kU8, four)), lanes[v], sums[i][v])
                           : multiply_add(hn::BitCast(kU8, lanes[v]), four, sums[i][v]);
        keep_in_register(sums[i][v]);
      }
    }
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < kRows * kStripVectors; ++i)
    visit(row + (i / kStripVectors), i % kStripVectors * kLanes, to_floats(sums[i / kStripVectors][i % kStripVectors]));
}

template <bool kKeys, class Visit>
HWY_INLINE void multiply(const Levels& block, const Steps& strip, const int32_t* starts, const Visit& visit) {
  constexpr int64_t kLastRows = kBlockKeys % kRowsAtOnce;
  for (int64_t row = 0; row < kBlockKeys - kLastRows; row += kRowsAtOnce)
    multiply_rows<kKeys, kRowsAtOnce>(block, row, strip, starts, visit);
  if constexpr (kLastRows > 0) multiply_rows<kKeys, kLastRows>(block, kBlockKeys - kLastRows, strip, starts, visit);
}

// A strip of queries, and what the keys so far have given them.
class Strip {
 public:
  Strip() { std::ranges::fill(peaks_, kNoScore); }

  void read(const PackedAttention& a, const uint16_t* query, int64_t lane) {
    HWY_ALIGN Head rotated;
    TileGroup quantized;
    read_query(a, query, rotated);
    quantize_query(rotated, quantized);
    for (int64_t i = 0; i < kPackedHeadSize; ++i) rotated_[i][lane] = rotated[i];
    for (int64_t step = 0; step < kGroupSteps; ++step)
      hwy::CopyBytes<4>(quantized.levels[0] + (4 * step), &levels_[step][lane]);
    scales_[lane] = quantized.scales[0];
    starts_[lane] = quantized.starts[0];
  }

  HWY_NOINLINE void attend(const KeyBlock& block, const BlockPart& part) {
    HWY_ALIGN Column scores[kBlockKeys];
    multiply<true>(block.keys, levels_, starts_, [&](int64_t key, int64_t lane, Floats product) HWY_ATTR {
      const Floats scaled = hn::Mul(product, splat(block.key_scales[key]));
      store(hn::MulAdd(scaled, load(scales_ + lane), splat(block.log_counts[key])), scores[key] + lane);
    });
    for (int64_t key = 0; key < part.first; ++key) std::ranges::fill(scores[key], kNoScore);
    for (int64_t key = part.end; key < kBlockKeys; ++key) std::ranges::fill(scores[key], kNoScore);

    Weights weights;
    for (int64_t lane = 0; lane < kStrip; lane += kLanes) soften(block, scores, lane, weights);
    const auto add = [&](int64_t channel, int64_t lane, Floats product) HWY_ATTR {
      float* sum = sums_[channel] + lane;
      const Floats with_mean = hn::MulAdd(load(weights.masses + lane), splat(block.value_mean[channel]), load(sum));
      const Floats scaled = hn::Mul(product, splat(block.value_scales[channel]));
      store(hn::MulAdd(scaled, load(weights.scales + lane), with_mean), sum);
    };
    multiply<false>(reinterpret_cast<const Levels&>(block.values), weights.levels, nullptr, add);
  }

  void write(int64_t lane, int64_t size, float* y) const {
    const float factor = 1 / totals_[lane];
    for (int64_t i = 0; i < size; ++i) y[i] = sums_[i][lane] * factor;
  }

 private:
  // 2^(score - peak) of a block's keys is level * scale.
  struct Weights {
    HWY_ALIGN Steps levels;
    HWY_ALIGN Column scales;
    HWY_ALIGN Column masses;  // Their sums.
  };

  // For one vector of queries.
  HWY_INLINE void soften(const KeyBlock& block, Column* scores, int64_t lane, Weights& weights) {
    Floats tops[] = {splat(kNoScore), splat(kNoScore), splat(kNoScore), splat(kNoScore)};
    Floats of_mean[] = {splat(0), splat(0), splat(0), splat(0)};
    for (int64_t step = 0; step < kBlockKeys; step += 4) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i) {
        tops[i] = hn::Max(tops[i], load(scores[step + i] + lane));
        of_mean[i] = hn::MulAdd(load(rotated_[step + i] + lane), splat(block.key_mean[step + i]), of_mean[i]);
      }
    }
    const Floats top = hn::Max(hn::Max(tops[0], tops[1]), hn::Max(tops[2], tops[3]));
    const auto weight = [&](int64_t key) HWY_ATTR { return rough_exp2(hn::Sub(load(scores[key] + lane), top)); };

    // The mass is summed before rounding, so that a weight which becomes 0 still counts, with the block's mean value.
    Floats masses[] = {splat(0), splat(0)};
    // The top weight is 1, so no level is larger than this.
    Floats factor = splat(kSignedWeights ? INT8_MAX - 1 : UINT8_MAX - 1);
    if constexpr (!kHasDotProduct) {
      Floats squares[] = {splat(0), splat(0)};
      for (int64_t step = 0; step < kBlockKeys; step += 4) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < 4; ++i) {
          const Floats each = weight(step + i);
          squares[i / 2] = hn::MulAdd(each, each, squares[i / 2]);
          store(each, scores[step + i] + lane);
        }
      }
      static_assert(kWeightLength < 2 * kLargestWeight);
      factor = hn::Div(splat(kWeightLength), hn::Sqrt(hn::Max(squares[0], squares[1])));
    }
    for (int64_t step = 0; step < kGroupSteps; ++step) {
      const Ints levels = as_step([&](int64_t i) HWY_ATTR {
        const int64_t key = (4 * step) + i;
        const Floats each = kHasDotProduct ? weight(key) : load(scores[key] + lane);
        masses[i / 2] = hn::Add(masses[i / 2], each);
        return hn::BitCast(kI32, hn::MulAdd(each, factor, splat(kByteRounder)));
      });
      hn::Store(levels, kI32, weights.levels[step] + lane);
    }
    const Floats share =
        join(hn::Add(top, hn::Add(hn::Add(of_mean[0], of_mean[1]), hn::Add(of_mean[2], of_mean[3]))), lane);
    store(hn::Div(share, factor), weights.scales + lane);
    store(hn::Mul(hn::Add(masses[0], masses[1]), share), weights.masses + lane);
    store(hn::Add(load(totals_ + lane), load(weights.masses + lane)), totals_ + lane);
  }

  // Raises the peaks to a block's top scores, and returns 2^(top - peak).
  HWY_INLINE Floats join(Floats top, int64_t lane) {
    const Floats earlier = load(peaks_ + lane);
    const Floats peak = hn::Max(earlier, top);
    if (!hn::AllFalse(kF32, hn::Gt(top, earlier))) {
      const Floats keep = exp2_of_negative(hn::Sub(earlier, peak));
      store(peak, peaks_ + lane);
      store(hn::Mul(load(totals_ + lane), keep), totals_ + lane);
#pragma GCC unroll 4
      for (Column& sum : sums_) store(hn::Mul(load(sum + lane), keep), sum + lane);
    }
    return exp2_of_negative(hn::Sub(top, peak));
  }

  HWY_ALIGN Steps levels_{};
  HWY_ALIGN int32_t starts_[kStrip]{};
  HWY_ALIGN Column scales_{};
  HWY_ALIGN Column rotated_[kPackedHeadSize]{};
  HWY_ALIGN Column sums_[kPackedHeadSize]{};
  HWY_ALIGN Column totals_{};
  HWY_ALIGN Column peaks_;
};

void attend_strips(const PackedAttention& a, int64_t head, int64_t first) {
  const int64_t count = std::min(kTaskQueries, a.queries - first);
  Strip strips[kTaskQueries / kStrip];
  for (int64_t i = 0; i < count; ++i) strips[i / kStrip].read(a, a.query(0, first + i, head), i % kStrip);
  for (const BlockPart& part : a.keys[0]) {
    for (Strip& strip : std::span(strips, parts(count, kStrip))) strip.attend(part.block[head], part);
  }
  for (int64_t i = 0; i < count; ++i) strips[i / kStrip].write(i % kStrip, a.head_size, a.result(0, first + i, head));
}

void run_strips(const PackedAttention& a, const ParallelFor& parallel_for) {
  if constexpr (kHasAmx) return attend_with_amx(a, parallel_for);
  const int64_t tasks = parts(a.queries, kTaskQueries);
  parallel_for(a.heads * tasks, [&](int64_t task) { attend_strips(a, task / tasks, task % tasks * kTaskQueries); });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_strips);

void attend_all_queries(const PackedAttention& attention, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_strips), UsesAmx::yes)(attention, parallel_for);
}

}  // namespace voxport::kernels
#endif
