// A linear layer whose weights are rotated. Each row has one scale, so its products are summed over all inputs in
// integers, and AMX or the dot product is never interrupted.
#include "kernels/linear/linear.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear/rotated_linear.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linear/activation-inl.h"
#include "kernels/linear/hadamard-inl.h"
#include "kernels/linear/multiply_tiles-inl.h"
#include "kernels/linear/quantize_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// A block of results is what the registers hold at once.
constexpr int64_t kBlockRows = kHasAmx ? 2 * kTileRows : kTileRows;
constexpr int64_t kBlockPanels = kHasAmx ? 2 : kTilePanels;
constexpr int64_t kBlockOutputs = kBlockPanels * kPanelOutputs;
// A slab of rows stays in the second-level cache while all the weights pass it.
constexpr int64_t kSlabBytes = kHasAmx ? 1'000'000 : 400'000;

struct alignas(64) Tile {
  int8_t levels[kTileRows][kGroupInputs];
};

// An input is level * scale. A sum from `start` takes the weights' zero level out of the products.
struct RowScale {
  float scale;
  int32_t start;
};

struct QuantizedRows {
  Tile* tiles;  // [rows / kTileRows, groups]
  RowScale* scales;
  int64_t groups;

  Tile* tile_of(int64_t row) const { return tiles + (row / kTileRows * groups); }
};

struct alignas(64) BlockSums {
  int32_t sums[kBlockPanels][kBlockRows][kPanelOutputs];
};

using BlockPanels = std::array<const RotatedPanel*, kBlockPanels>;

void quantize_rotated(const Linear& linear, int64_t row, const QuantizedRows& to) {
  thread_local hwy::AlignedVector<float> memory;
  float* rotated = at_least(memory, to.groups * kGroupInputs);
  const float largest = rotate_groups(prepare_row(linear, row, to.groups * kGroupInputs, rotated), to.groups, rotated);
  const float scale = std::max(largest / kLargestActivation, kLeastScale);
  Ints sums = hn::Zero(kI32);
  for (Tile& tile : std::span(to.tile_of(row), to.groups)) {
    sums = hn::Add(sums, round_group(rotated, 1 / scale, tile.levels[row % kTileRows]));
    rotated += kGroupInputs;
  }
  to.scales[row] = {scale, kSignedWeights ? 0 : -kRotatedZeroLevel * hn::ReduceSum(kI32, sums)};
}

// Turns a block's sums into results.
template <Activation kActivation, class Result>
struct Finisher {
  HWY_INLINE void finish_row(int64_t row) const {
    const RowScale scale = scales[row];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kBlockOutputs; i += kLanes) {
      if (i >= columns) return;
      const int64_t panel = i / kPanelOutputs;
      const Ints sum =
          hn::Add(hn::Load(kI32, sums->sums[panel][row] + (i % kPanelOutputs)), hn::Set(kI32, scale.start));
      const Floats product = hn::Mul(hn::ConvertTo(kF32, sum), load(panels[panel]->scales + (i % kPanelOutputs)));
      Floats value = hn::Mul(activate<kActivation>(hn::MulAdd(product, splat(scale.scale), load(bias + i))), factor);
      if (residual != nullptr) value = hn::Add(value, load(residual + (row * stride) + i, columns - i));
      store(value, y + (row * stride) + i, columns - i);
    }
  }

  // Results are short pieces of rows far apart, which the hardware does not foresee.
  HWY_INLINE void prefetch_row(int64_t row) const {
    constexpr int64_t kLine = 64;
    for (int64_t i = 0; i < kBlockOutputs; i += kLine / sizeof(Result))
      __builtin_prefetch(y + (row * stride) + i, /*rw=*/0, /*locality=*/2);
    for (int64_t i = 0; residual != nullptr && i < kBlockOutputs; i += kLine / sizeof(float))
      __builtin_prefetch(residual + (row * stride) + i, /*rw=*/0, /*locality=*/2);
  }

  Floats factor;
  BlockPanels panels;
  const BlockSums* sums;
  const RowScale* scales;
  const float* bias;
  const float* residual;
  Result* y;
  int64_t stride;
  int64_t columns;
  int64_t rows;
};

// `between()` is called once for each group, to do other work in the shadow of the products.
#if HWY_ARCH_X86_64 && HWY_TARGET == HWY_AVX3_SPR
template <class Between>
HWY_INLINE void multiply_block(const Tile* tiles, int64_t groups, const BlockPanels& panels, const Between& between,
                               BlockSums& to) {
  Amx::clear_four();
  for (int64_t group = 0; group < groups; ++group) {
    Amx::stream<4>(tiles[group]);
    Amx::stream<6>(panels[0]->group(group));
    Amx::add_product<0, 4, 6>();
    Amx::stream<7>(panels[1]->group(group));
    Amx::add_product<2, 4, 7>();
    Amx::stream<5>(tiles[groups + group]);
    Amx::add_product<1, 5, 6>();
    Amx::add_product<3, 5, 7>();
    between();
  }
  Amx::store_four(reinterpret_cast<std::array<int32_t, kTileRows * kPanelOutputs>(&)[2][2]>(to));
}
#else
template <class Between>
HWY_INLINE void multiply_block(const Tile* tiles, int64_t groups, const BlockPanels& panels, const Between& between,
                               BlockSums& to) {
  // The sums leave no register for it later.
  for (int64_t group = 0; group < groups; ++group) between();
  constexpr int64_t kVectors = kBlockOutputs / kLanes;
  Ints sums[kBlockRows * kVectors];
#pragma GCC unroll 32
  // NOLINTNEXTLINE(modernize-loop-convert): GCC would keep the sums in memory.
  for (int64_t i = 0; i < kBlockRows * kVectors; ++i) sums[i] = hn::Zero(kI32);
  for (int64_t group = 0; group < groups; ++group) {
#pragma GCC unroll 2
    for (int64_t step = 0; step < kGroupSteps; ++step) {
      Bytes weights[kVectors];
#pragma GCC unroll 32
      for (int64_t i = 0; i < kBlockRows * kVectors; ++i) {
        if (i < kVectors) {
          weights[i] = hn::LoadU(kU8, panels[i / kPanelVectors]->group(group)[step][i % kPanelVectors * kLanes]);
          if constexpr (kSignedWeights) weights[i] = hn::Sub(weights[i], hn::Set(kU8, kRotatedZeroLevel));
        }
        sums[i] = multiply_add(weights[i % kVectors], broadcast_step(tiles[group].levels[i / kVectors] + (4 * step)),
                               sums[i]);
        keep_in_register(sums[i]);
      }
    }
  }
#pragma GCC unroll 32
  for (int64_t i = 0; i < kBlockRows * kVectors; ++i)
    hn::Store(sums[i], kI32, to.sums[i % kVectors / kPanelVectors][i / kVectors] + (i % kPanelVectors * kLanes));
}
#endif

// The rows from `first_row` up to `end_row`, and the outputs from `first` up to `end`. Each block is finished while
// the next is multiplied, and the next block's weights are fetched meanwhile.
template <Activation kActivation, class Result>
void multiply_slab(const Linear& linear, const QuantizedRows& x, int64_t first_row, int64_t end_row, int64_t first,
                   int64_t end) {
  constexpr int64_t kLine = 64;
  [[maybe_unused]] const Multiplier multiplier;
  const int64_t outputs = linear.weights.outputs;
  const int64_t block_bytes = kBlockPanels * linear.weights.panel_bytes();
  const int64_t rows_at_once = parts(kBlockRows, x.groups);
  const int64_t lines_at_once = parts(block_bytes / kLine, parts(end_row - first_row, kBlockRows) * x.groups);
  BlockSums sums;
  HWY_ALIGN float biases[2][kBlockOutputs] = {};
  Finisher<kActivation, Result> last{};
  for (int64_t output = first; output < end; output += kBlockOutputs) {
    const int64_t columns = std::min(kBlockOutputs, end - output);
    float* bias = biases[output / kBlockOutputs % 2];
    if (linear.bias != nullptr) std::copy_n(linear.bias + output, columns, bias);
    BlockPanels panels;
    // A panel past the last one repeats the first.
    for (int64_t i = 0; i < kBlockOutputs; i += kPanelOutputs)
      panels[i / kPanelOutputs] =
          reinterpret_cast<const RotatedPanel*>(linear.weights.panel_of(output + (i < columns ? i : 0)));
    const char* ahead = linear.weights.panel_of(output) + block_bytes;
    for (int64_t row = first_row; row < end_row; row += kBlockRows) {
      const int64_t start = (row * outputs) + output;
      const Finisher<kActivation, Result> next{
          .factor = splat(linear.scale),
          .panels = panels,
          .sums = &sums,
          .scales = x.scales + row,
          .bias = bias,
          .residual = linear.residual != nullptr ? linear.residual + start : nullptr,
          .y = static_cast<Result*>(linear.y) + start,
          .stride = outputs,
          .columns = columns,
          .rows = std::min(kBlockRows, end_row - row)};
      int64_t done = 0;
      const auto between = [&]() HWY_ATTR {
        for (int64_t i = 0; i < lines_at_once; ++i, ahead += kLine) __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
        for (int64_t i = 0; i < rows_at_once; ++i, ++done) {
          if (done < next.rows) next.prefetch_row(done);
          if (done < last.rows) last.finish_row(done);
        }
      };
      multiply_block(x.tile_of(row), x.groups, panels, between, sums);
      last = next;
    }
  }
  for (int64_t row = 0; row < last.rows; ++row) last.finish_row(row);
}

void run_rotated(const Linear& linear, const ParallelFor& parallel_for) {
  thread_local hwy::AlignedVector<Tile> tiles;
  thread_local hwy::AlignedVector<RowScale> scales;
  const int64_t groups = parts(linear.weights.inputs, kGroupInputs);
  const int64_t blocks = parts(linear.rows, kBlockRows);
  const QuantizedRows x{at_least(tiles, blocks * kBlockRows / kTileRows * groups), at_least(scales, linear.rows),
                        groups};
  constexpr int64_t kTaskRows = 16;
  parallel_for(parts(linear.rows, kTaskRows), [&](int64_t task) {
    for (int64_t row = task * kTaskRows; row < std::min(linear.rows, (task + 1) * kTaskRows); ++row)
      quantize_rotated(linear, row, x);
  });

  constexpr int64_t kTaskOutputs = 128;
  const int64_t slabs = std::min(blocks, parts(linear.rows * groups * kGroupInputs, kSlabBytes));
  const int64_t spans = parts(linear.weights.outputs, kTaskOutputs);
  const auto start = [&](int64_t slab) { return std::min(linear.rows, slab * blocks / slabs * kBlockRows); };
  const auto multiply =
      choose_finish(linear, []<Activation kActivation, class Result>() { return multiply_slab<kActivation, Result>; });
  parallel_for(slabs * spans, [&](int64_t task) {
    const int64_t first = task % spans * kTaskOutputs;
    multiply(linear, x, start(task / spans), start((task / spans) + 1), first,
             std::min(first + kTaskOutputs, linear.weights.outputs));
  });
}

bool target_has_dot_product() { return kHasDotProduct; }

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_rotated);
HWY_EXPORT(target_has_dot_product);

bool gains_from_rotation() { return dispatched(HWY_DISPATCH_TABLE(target_has_dot_product), UsesAmx::yes)(); }

void multiply_rotated(const Linear& linear, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_rotated), UsesAmx::yes)(linear, parallel_for);
}

}  // namespace voxport::kernels
#endif
