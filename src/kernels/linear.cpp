#include "kernels/linear.h"

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear.cpp"
#include <hwy/foreach_target.h>

#include "kernels/quantize_rows-inl.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

constexpr bool kHasDotProduct = HWY_ARCH_ARM || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL);
constexpr int64_t kPanelVectors = kPanelOutputs / kLanes;
// A tile of rows by one panel fills the registers.
constexpr int64_t kTileRows = kLanes >= 8 ? 6 : (kHasDotProduct ? 4 : 2);
// A tile meets a chunk of panels, which stays in the second-level cache for the other tiles of a slab of rows.
constexpr int64_t kChunkPanels = 4;
constexpr int64_t kChunkOutputs = kChunkPanels * kPanelOutputs;
constexpr int64_t kSlabRows = 96;

constexpr hn::ScalableTag<uint8_t> kU8;
constexpr hn::ScalableTag<int8_t> kI8;

constexpr int64_t kTileGroupBytes = kTileRows * kGroupInputs;

// Quantized rows, in the order that they are read.
struct Rows {
  uint8_t* levels;  // [tiles, groups, kTileRows, kGroupInputs]
  RowScale* scales;
  int64_t groups;
  int64_t count;

  uint8_t* start_of(int64_t row) const {
    return levels + (row / kTileRows * groups * kTileGroupBytes) + (row % kTileRows * kGroupInputs);
  }
};

// Fetches the next chunk's weights a little at each step, so that memory works while this one is multiplied.
struct Lookahead {
  const char* next;
  int64_t pace;
};

using Sums = int32_t[kTileRows][kChunkOutputs];

HWY_INLINE Ints broadcast_step(const uint8_t* levels) {
  int32_t step = 0;
  hwy::CopyBytes<4>(levels, &step);
  return hn::Set(kI32, step);
}

HWY_INLINE Ints multiply_add(Ints step, hn::Vec<decltype(kI8)> weights, Ints sum) {
  constexpr std::conditional_t<kSignedLevels, hn::ScalableTag<int8_t>, hn::ScalableTag<uint8_t>> kLevels;
  return hn::SumOfMulQuadAccumulate(kI32, hn::BitCast(kLevels, step), weights, sum);
}

// The sum may wrap on the way: only its final value has to fit.
HWY_INLINE Shorts multiply_add(Ints step, hn::Vec<decltype(kI8)> weights, Shorts sum) {
  return hn::Add(sum, hn::SatWidenMulPairwiseAdd(kI16, hn::BitCast(kU8, step), weights));
}

template <int64_t kRows, class Sum>
HWY_INLINE void multiply_group(const uint8_t* levels, const WeightGroup& group, Lookahead& ahead,
                               Sum (&sums)[kRows][kPanelVectors]) {
#pragma GCC unroll 16
  for (int64_t step = 0; step < kGroupSteps; ++step) {
    hwy::Prefetch(ahead.next);
    ahead.next += ahead.pace;
    hn::Vec<decltype(kI8)> weights[kPanelVectors];
#pragma GCC unroll 4
    for (int64_t v = 0; v < kPanelVectors; ++v) weights[v] = hn::LoadU(kI8, group.weights[step][v * kLanes]);
#pragma GCC unroll 8
    for (int64_t row = 0; row < kRows; ++row) {
      const Ints inputs = broadcast_step(levels + (row * kGroupInputs) + (4 * step));
#pragma GCC unroll 4
      for (int64_t v = 0; v < kPanelVectors; ++v) {
        sums[row][v] = multiply_add(inputs, weights[v], sums[row][v]);
        keep_in_register(sums[row][v]);
      }
    }
  }
}

// These two write the sums of (level - zero) * weight for a tile and a panel, in rows of kChunkOutputs.
template <int64_t kRows>
HWY_INLINE void multiply_in_32_bits(const Rows& rows, const PanelHeader* panel, Lookahead ahead, int32_t* result) {
  Ints sums[kRows][kPanelVectors];
#pragma GCC unroll 32
  for (int64_t i = 0; i < kRows * kPanelVectors; ++i) {
    const int64_t row = i / kPanelVectors;
    const int64_t v = i % kPanelVectors;
    sums[row][v] = hn::Mul(hn::Set(kI32, -rows.scales[row].zero), hn::LoadU(kI32, panel->sums + (v * kLanes)));
  }
  const uint8_t* levels = rows.levels;
  for (const WeightGroup& group : std::span(groups_of(panel), rows.groups)) {
    multiply_group(levels, group, ahead, sums);
    levels += kTileGroupBytes;
  }
#pragma GCC unroll 32
  for (int64_t i = 0; i < kRows * kPanelVectors; ++i) {
    const int64_t row = i / kPanelVectors;
    const int64_t v = i % kPanelVectors;
    hn::Store(sums[row][v], kI32, result + (row * kChunkOutputs) + (v * kLanes));
  }
}

// Widening once a group instead of once a step saves nearly half of the multiplications.
template <int64_t kRows>
HWY_INLINE void multiply_in_16_bits(const Rows& rows, const PanelHeader* panel, Lookahead ahead, int32_t* result) {
  for (int64_t row = 0; row < kRows; ++row) hwy::ZeroBytes<4 * kPanelOutputs>(result + (row * kChunkOutputs));
  const uint8_t* levels = rows.levels;
  for (const WeightGroup& group : std::span(groups_of(panel), rows.groups)) {
    Shorts sums[kRows][kPanelVectors];
#pragma GCC unroll 32
    for (int64_t i = 0; i < kRows * kPanelVectors; ++i) {
      const int64_t row = i / kPanelVectors;
      const int64_t v = i % kPanelVectors;
      const Shorts minus_zero = hn::BitCast(kI16, hn::Set(kI32, rows.scales[row].minus_zero_twice));
      sums[row][v] = hn::Mul(minus_zero, hn::LoadU(kI16, group.sums[v * kLanes]));
    }
    multiply_group(levels, group, ahead, sums);
    levels += kTileGroupBytes;
#pragma GCC unroll 32
    for (int64_t i = 0; i < kRows * kPanelVectors; ++i) {
      const int64_t row = i / kPanelVectors;
      const int64_t v = i % kPanelVectors;
      int32_t* total = result + (row * kChunkOutputs) + (v * kLanes);
      const Ints wide = hn::WidenMulPairwiseAdd(kI32, sums[row][v], hn::Set(kI16, 1));
      hn::Store(hn::Add(wide, hn::Load(kI32, total)), kI32, total);
    }
  }
}

template <int64_t kRows = kTileRows>
HWY_NOINLINE void multiply_tile(const Rows& rows, const PanelHeader* panel, Lookahead ahead, int32_t* result) {
  if constexpr (kRows > 1) {
    if (rows.count < kRows) return multiply_tile<kRows - 1>(rows, panel, ahead, result);
  }
  if constexpr (kHasDotProduct) {
    multiply_in_32_bits<kRows>(rows, panel, ahead, result);
  } else {
    multiply_in_16_bits<kRows>(rows, panel, ahead, result);
  }
}

// What all rows of a chunk share, padded with zeros.
struct Chunk {
  int64_t first_output;
  int64_t outputs;
  HWY_ALIGN float scales[kChunkOutputs];
  HWY_ALIGN float bias[kChunkOutputs];
};

template <Activation kActivation>
HWY_INLINE Floats activate(Floats x) {
  if constexpr (kActivation == Activation::relu) return hn::Max(x, splat(0));
  if constexpr (kActivation == Activation::gelu) return gelu(x);
  if constexpr (kActivation == Activation::silu) return silu(x);
  return x;
}

template <Activation kActivation, class Result>
void finish_tile(const Linear& linear, const Chunk& chunk, const Rows& tile, int64_t first_row, const Sums& sums) {
  static constexpr std::array<float, kChunkOutputs> kZeros{};
  const Floats scale = splat(linear.scale);
  for (int64_t row = 0; row < tile.count; ++row) {
    const int64_t start = ((first_row + row) * linear.weights.outputs) + chunk.first_output;
    const float* residual = linear.residual != nullptr ? linear.residual + start : kZeros.data();
    Result* y = static_cast<Result*>(linear.y) + start;
    const Floats row_scale = splat(tile.scales[row].scale);
    for_each_vector(chunk.outputs, [&](int64_t i, auto count) HWY_ATTR {
      const Floats product = hn::Mul(hn::ConvertTo(kF32, hn::Load(kI32, sums[row] + i)), row_scale);
      const Floats value = activate<kActivation>(hn::MulAdd(product, load(chunk.scales + i), load(chunk.bias + i)));
      store(hn::MulAdd(value, scale, load(residual + i, count)), y + i, count);
    });
  }
}

// In the order of Activation.
template <class Result>
constexpr std::array kFinishers = {finish_tile<Activation::none, Result>, finish_tile<Activation::relu, Result>,
                                   finish_tile<Activation::gelu, Result>, finish_tile<Activation::silu, Result>};

// A tile's results are short pieces of rows far apart, which the hardware does not foresee.
HWY_INLINE void prefetch_results(const Linear& linear, int64_t first_row, int64_t rows, int64_t output) {
  const int64_t stride = linear.weights.outputs;
  const int64_t bytes = linear.half_output ? 2 : 4;
  for (int64_t row = 0, place = (first_row * stride) + output; row < rows; ++row, place += stride) {
    hwy::Prefetch(static_cast<const char*>(linear.y) + (place * bytes));
    if (linear.residual != nullptr) hwy::Prefetch(linear.residual + place);
  }
}

void multiply_chunk(const Linear& linear, const Rows& slab, int64_t first_row, int64_t index) {
  Chunk chunk{index * kChunkOutputs, std::min(kChunkOutputs, linear.weights.outputs - (index * kChunkOutputs))};
  const int64_t panel_count = parts(chunk.outputs, kPanelOutputs);
  const PanelHeader* panels[kChunkPanels];
  for (int64_t p = 0; p < panel_count; ++p) panels[p] = linear.weights.panel((index * kChunkPanels) + p);
  if (linear.bias != nullptr) std::copy_n(linear.bias + chunk.first_output, chunk.outputs, chunk.bias);

  const int64_t tiles = parts(slab.count, kTileRows);
  // A prefetch past the end of the weights is harmless.
  Lookahead ahead{reinterpret_cast<const char*>(linear.weights.panel((index + 1) * kChunkPanels)),
                  parts(sizeof(WeightGroup) / kGroupSteps, tiles)};
  const auto finish =
      (linear.half_output ? kFinishers<uint16_t> : kFinishers<float>)[static_cast<int>(linear.activation)];
  HWY_ALIGN Sums sums;
  for (int64_t row = 0; row < slab.count; row += kTileRows) {
    const Rows tile{slab.start_of(row), slab.scales + row, slab.groups, std::min(kTileRows, slab.count - row)};
    for (int64_t p = 0; p < panel_count; ++p) {
      if (row == 0) std::copy_n(panels[p]->scales, kPanelOutputs, chunk.scales + (p * kPanelOutputs));
      prefetch_results(linear, first_row + row, tile.count, chunk.first_output + (p * kPanelOutputs));
      multiply_tile(tile, panels[p], ahead, &sums[0][p * kPanelOutputs]);
      ahead.next += ahead.pace * kGroupSteps * slab.groups;
    }
    finish(linear, chunk, tile, first_row + row, sums);
  }
}

void run_slab(const Linear& linear, int64_t first_row, int64_t count, const ParallelFor& parallel_for) {
  thread_local hwy::AlignedVector<uint8_t> levels;
  thread_local hwy::AlignedVector<RowScale> scales;
  const int64_t groups = parts(linear.weights.inputs, kGroupInputs);
  const int64_t padded = groups * kGroupInputs;
  const Rows slab{at_least(levels, (count + kTileRows) * padded), at_least(scales, count), groups, count};

  constexpr int64_t kRowsPerTask = 12;
  parallel_for(parts(count, kRowsPerTask), [&](int64_t task) {
    thread_local hwy::AlignedVector<float> values;
    for (int64_t row = task * kRowsPerTask; row < std::min(count, (task + 1) * kRowsPerTask); ++row) {
      slab.scales[row] =
          quantize_row(linear, first_row + row, padded, at_least(values, padded), slab.start_of(row), kTileGroupBytes);
    }
  });
  parallel_for(parts(linear.weights.outputs, kChunkOutputs),
               [&](int64_t index) { multiply_chunk(linear, slab, first_row, index); });
}

void run_linear(const Linear& linear, const ParallelFor& parallel_for) {
  // Threads share out the outputs until there are rows enough for each to have slabs of its own.
  constexpr int64_t kSlabMultiple = 16;
  if (linear.rows < kSlabMultiple * kSlabRows / 2) return run_slab(linear, 0, linear.rows, parallel_for);
  const int64_t slabs = parts(linear.rows, kSlabMultiple * kSlabRows) * kSlabMultiple;
  const int64_t tiles = parts(linear.rows, kTileRows);
  const auto start = [&](int64_t slab) { return std::min(linear.rows, slab * tiles / slabs * kTileRows); };
  parallel_for(slabs, [&](int64_t slab) { run_slab(linear, start(slab), start(slab + 1) - start(slab), serial_for); });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_linear);

void run(const Linear& linear, const ParallelFor& parallel_for) {
  HWY_DYNAMIC_DISPATCH(run_linear)(linear, parallel_for);
}

}  // namespace voxport::kernels
#endif
