// Attention over a long sequence, with both products done by the linear kernel's tile. A strip of queries takes the
// place of its weights, and then their softmax does; keys, and then the channels of the values, are its rows.
#include <algorithm>
#include <limits>

#include "kernels/attention/attention.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/attention_bytes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linear/multiply_tiles-inl.h"
#include "kernels/linear/quantize_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kSize = kGroupInputs;
// After the values' channels comes a row of ones, whose product is the softmax's total.
constexpr int64_t kValueTiles = parts(kSize + 1, kTileRows);
constexpr int64_t kBlockGroups = 3;
constexpr int64_t kBlockKeys = kBlockGroups * kGroupInputs;
static_assert(kBlockKeys % kTileRows == 0);
// A strip is the queries that are multiplied at once: two vectors of them, or more, with scores that the first-level
// cache holds.
constexpr int64_t kStrip = std::max(kPanelOutputs, 2 * kLanes);
constexpr int64_t kStripPanels = kStrip / kPanelOutputs;
constexpr int64_t kTaskQueries = 64;
constexpr float kLowest = std::numeric_limits<float>::lowest();

constexpr WeightBits kBits = WeightBits::eight;
using Panel = WeightGroup<kBits>;
using Strip = std::array<Panel, kStripPanels>;
using Column = float[kStrip];  // A number for each query of a strip.
using Vector = std::array<float, kSize>;

struct KeyBlock {
  TileGroup keys[kBlockKeys / kTileRows];
  TileGroup values[kValueTiles][kBlockGroups];
};

// One head's keys and values. Each is quantized about its mean, of which the softmax ignores the keys'.
struct Head {
  KeyBlock* blocks;
  Vector value_mean;
};

// Of evenly spaced rows, as any vector near the mean will do.
Vector mean_of_rows(const float* rows, int64_t stride, int64_t count) {
  constexpr int64_t kSamples = 64;
  Vector mean{};
  for (int64_t sample = 0; sample < kSamples; ++sample) {
    const float* row = rows + (sample * count / kSamples * stride);
    for (int64_t i = 0; i < kSize; ++i) mean[i] += row[i] / kSamples;
  }
  return mean;
}

// Rows past the last are zeros.
void read_centred(const float* rows, int64_t stride, int64_t count, const Vector& mean, Vector (&to)[kGroupInputs]) {
  constexpr int64_t kRowsAhead = 8;
  for (int64_t row = 0; row < kGroupInputs; ++row) {
    for (int64_t i = 0; i < kSize; i += kLanes) {
      if (row + kRowsAhead < count) hwy::Prefetch(rows + ((row + kRowsAhead) * stride) + i);
      store(row < count ? hn::Sub(load(rows + (row * stride) + i), load(&mean[i])) : splat(0), &to[row][i]);
    }
  }
}

void quantize_head(const Attention& a, int64_t batch, int64_t kv_head, Head& head) {
  const auto keys = [&](int64_t key) { return a.k.row<float>(batch, key) + (kv_head * kSize); };
  const auto values = [&](int64_t key) { return a.v.row<float>(batch, key) + (kv_head * kSize); };
  const Vector key_mean = mean_of_rows(keys(0), a.k.row_stride, a.keys);
  head.value_mean = mean_of_rows(values(0), a.v.row_stride, a.keys);
  Vector rows[kGroupInputs];
  for (int64_t first = 0; first < a.keys; first += kGroupInputs) {
    KeyBlock& block = head.blocks[first / kBlockKeys];
    read_centred(keys(first), a.k.row_stride, a.keys - first, key_mean, rows);
    for (int64_t key = first % kBlockKeys; const Vector& row : rows) {
      TileGroup& tile = block.keys[key / kTileRows];
      tile.scales[key % kTileRows] = choose_scale(row.data());
      quantize_group(row.data(), kBits, zero_level(kBits), tile, key % kTileRows);
      // Scores become powers of two.
      tile.scales[key++ % kTileRows] *= a.scale * std::numbers::log2e_v<float>;
    }
    read_centred(values(first), a.v.row_stride, a.keys - first, head.value_mean, rows);
    for (int64_t channel = 0; channel <= kSize; ++channel) {
      Vector column;
      for (int64_t key = 0; key < kGroupInputs; ++key) column[key] = channel < kSize ? rows[key][channel] : 1;
      TileGroup& tile = block.values[channel / kTileRows][first % kBlockKeys / kGroupInputs];
      tile.scales[channel % kTileRows] = channel < kSize ? choose_scale(column.data()) : 1;
      quantize_group(column.data(), kBits, 0, tile, channel % kTileRows);
    }
  }
}

// 2^x for x <= 0, within 0.2% of it, which is less than rounding to a byte leaves.
HWY_INLINE Floats rough_exp2(Floats x) {
  x = hn::Max(x, splat(-30));
  const Floats rounded = hn::Add(x, splat(kRounder));
  const Floats rest = hn::Sub(x, hn::Sub(rounded, splat(kRounder)));
  const Floats power = hn::MulAdd(hn::MulAdd(rest, splat(0.23985F), splat(0.70294F)), rest, splat(1));
  return hn::BitCast(kF32, hn::Add(hn::BitCast(kI32, power), hn::ShiftLeft<23>(hn::BitCast(kI32, rounded))));
}

HWY_INLINE Floats top_of(const Column* scores, int64_t lane) {
  Floats tops[] = {splat(kLowest), splat(kLowest), splat(kLowest), splat(kLowest)};
#pragma GCC unroll 8
  for (int64_t key = 0; key < kGroupInputs; ++key) tops[key % 4] = hn::Max(tops[key % 4], load(scores[key] + lane));
  return hn::Max(hn::Max(tops[0], tops[1]), hn::Max(tops[2], tops[3]));
}

// Turns a group of scores of one vector of queries into 2^(score - peak), as weights whose zero level is 0.
HWY_INLINE void soften(Column* scores, int64_t lane, Floats top, Floats peak, Strip& strip) {
  Panel& weights = strip[lane / kPanelOutputs];
  Floats squares[] = {splat(0), splat(0)};
  for (int64_t step = 0; step < kGroupInputs; step += 4) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      const Floats weight = rough_exp2(hn::Sub(load(scores[step + i] + lane), top));
      squares[i / 2] = hn::MulAdd(weight, weight, squares[i / 2]);
      store(weight, scores[step + i] + lane);
    }
  }
  // The top weight is 1, so no level is larger than the length.
  static_assert(kWeightLength < 2 * kLargestWeight);
  const Floats factor = hn::Div(splat(kWeightLength), hn::Sqrt(hn::Max(squares[0], squares[1])));
  const Ints scales = hn::BitCast(kI32, hn::Div(exp2_of_negative(hn::Sub(top, peak)), factor));
  hn::StoreU(hn::DemoteTo(kHalfBits, hn::ShiftRight<16>(hn::Add(scales, hn::Set(kI32, 0x8000)))), kHalfBits,
             weights.scales + (lane % kPanelOutputs));
  // Adding this leaves the nearest integer in the lowest byte, and two bytes of zeros above it.
  const Floats rounder = splat(0x1p23F);
  for (int64_t step = 0; step < kGroupSteps; ++step) {
    const auto level = [&](int64_t i) HWY_ATTR {
      return hn::BitCast(kI32, hn::MulAdd(load(scores[(4 * step) + i] + lane), factor, rounder));
    };
    const Ints lower = hn::Or(hn::Sub(level(0), hn::BitCast(kI32, rounder)), hn::ShiftLeft<8>(level(1)));
    const Ints upper = hn::Or(hn::ShiftLeft<16>(level(2)), hn::ShiftLeft<24>(level(3)));
    hn::StoreU(hn::BitCast(kU8, hn::Or(lower, upper)), kU8, weights.levels[step][lane % kPanelOutputs]);
  }
}

// `strips` has one for each group.
template <bool kAdd>
HWY_NOINLINE void multiply(const Tiles& tiles, const Strip* strips, Column* totals) {
  const auto weights_at = [strips](int64_t group) {
    Groups<kBits, kStripPanels> panels;
    for (int64_t i = 0; i < kStripPanels; ++i) panels[i] = &strips[group][i];
    return panels;
  };
  multiply_tiles<kStrip, kAdd>(tiles, weights_at, [](int64_t /*panel*/) {}, totals[0]);
}

// A strip of queries, and what the keys so far have given them.
struct Queries {
  Queries() { std::ranges::fill(peaks, kLowest); }

  void read(int64_t index, const float* query) {
    Panel& panel = strip[index / kPanelOutputs];
    const int64_t column = index % kPanelOutputs;
    TileGroup quantized;
    panel.scales[column] = scale_above(choose_scale(query, kLargestWeight));
    quantized.scales[0] = widened(panel.scales[column]);
    quantize_group(query, kBits, 0, quantized, 0);
    for (int64_t i = 0; i < kSize; ++i) {
      panel.levels[i / 4][column][i % 4] = static_cast<uint8_t>(quantized.levels[0][i] + kLargestWeight);
    }
  }

  void attend(const KeyBlock& block, int64_t keys) {
    HWY_ALIGN Column scores[kBlockKeys];
    multiply<false>({block.keys, 1, 1, keys}, &strip, scores);
    const int64_t groups = parts(keys, kGroupInputs);
    for (int64_t key = keys; key < groups * kGroupInputs; ++key) std::ranges::fill(scores[key], kLowest);

    HWY_ALIGN Strip weights[kBlockGroups];
    for (int64_t lane = 0; lane < kStrip; lane += kLanes) {
      Floats tops[kBlockGroups];
      Floats peak = load(peaks + lane);
      for (int64_t group = 0; group < groups; ++group) {
        tops[group] = top_of(scores + (group * kGroupInputs), lane);
        peak = hn::Max(peak, tops[group]);
      }
      const Floats keep = exp2_of_negative(hn::Sub(load(peaks + lane), peak));
      store(peak, peaks + lane);
      for (Column& sum : sums) store(hn::Mul(load(sum + lane), keep), sum + lane);
      for (int64_t group = 0; group < groups; ++group) {
        soften(scores + (group * kGroupInputs), lane, tops[group], peak, weights[group]);
      }
    }
    multiply<true>({block.values[0], kBlockGroups, groups, kSize + 1}, weights, sums);
  }

  void write(int64_t column, const Vector& mean, float* y) const {
    const float factor = 1 / sums[kSize][column];
    for (int64_t i = 0; i < kSize; ++i) y[i] = (sums[i][column] * factor) + mean[i];
  }

  HWY_ALIGN Column sums[kValueTiles * kTileRows]{};
  Column peaks;
  Strip strip{};
};

void attend_strips(const Attention& a, int64_t batch, int64_t index, const Head& head, int64_t first) {
  const int64_t count = std::min(kTaskQueries, a.queries - first);
  [[maybe_unused]] const Multiplier multiplier;
  Queries strips[kTaskQueries / kStrip];
  for (int64_t i = 0; i < count; ++i) {
    strips[i / kStrip].read(i % kStrip, a.q.row<float>(batch, first + i) + (index * kSize));
  }
  for (int64_t key = 0; key < a.keys; key += kBlockKeys) {
    for (Queries& strip : std::span(strips, parts(count, kStrip))) {
      strip.attend(head.blocks[key / kBlockKeys], std::min(kBlockKeys, a.keys - key));
    }
  }
  for (int64_t i = 0; i < count; ++i) {
    float* y = a.y + (((((batch * a.queries) + first + i) * a.heads) + index) * kSize);
    strips[i / kStrip].write(i % kStrip, head.value_mean, y);
  }
}

void run_bytes(const Attention& a, const ParallelFor& parallel_for) {
  thread_local hwy::AlignedVector<KeyBlock> memory;
  const int64_t blocks = parts(a.keys, kBlockKeys);
  KeyBlock* all = at_least(memory, a.kv_heads * blocks);
  std::vector<Head> heads(a.kv_heads);
  const int64_t tasks = parts(a.queries, kTaskQueries);
  for (int64_t batch = 0; batch < a.batch; ++batch) {
    parallel_for(a.kv_heads, [&](int64_t head) {
      heads[head].blocks = all + (head * blocks);
      quantize_head(a, batch, head, heads[head]);
    });
    parallel_for(a.heads * tasks, [&](int64_t task) {
      const int64_t head = task / tasks;
      attend_strips(a, batch, head, heads[head * a.kv_heads / a.heads], task % tasks * kTaskQueries);
    });
  }
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_bytes);

void attend_in_bytes(const Attention& attention, const ParallelFor& parallel_for) {
  request_amx();
  HWY_DYNAMIC_DISPATCH(run_bytes)(attention, parallel_for);
}

}  // namespace voxport::kernels
#endif
