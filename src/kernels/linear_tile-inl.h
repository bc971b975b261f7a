// The core of the linear kernel: a tile of quantized rows times a chunk of weights, in registers.
#if defined(VOXPORT_KERNELS_LINEAR_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_LINEAR_TILE_INL_H
#undef VOXPORT_KERNELS_LINEAR_TILE_INL_H
#else
#define VOXPORT_KERNELS_LINEAR_TILE_INL_H
#endif

#include <array>
#include <span>

#include "kernels/packed_weights.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

// Without one, products are summed in 16 bits and widened once a group, which saves nearly half of the multiplications.
constexpr bool kHasDotProduct = HWY_ARCH_ARM || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL);
using Sum = std::conditional_t<kHasDotProduct, Ints, Shorts>;
// Arm's dot product wants both sides signed; x86 wants one unsigned.
constexpr bool kSignedWeights = HWY_ARCH_ARM;

constexpr int64_t kPanelVectors = kPanelOutputs / kLanes;
// A tile of rows by one panel fills the registers.
constexpr int64_t kTileRows = kLanes >= 8 ? 6 : (kHasDotProduct ? 4 : 2);
// A tile meets a chunk of panels, which stays in the second-level cache for the other tiles.
constexpr int64_t kChunkPanels = 4;
constexpr int64_t kChunkOutputs = kChunkPanels * kPanelOutputs;

constexpr hn::ScalableTag<uint8_t> kU8;
constexpr hn::ScalableTag<int8_t> kI8;
using Bytes = hn::Vec<decltype(kU8)>;

// 64 inputs of each row of a tile. An input is level * scale.
struct alignas(64) TileGroup {
  int8_t levels[kTileRows][kGroupInputs];
  float scales[kTileRows];
  // A lane of a Sum that takes the weights' zero level out of the products.
  int32_t starts[kTileRows];
};

using Panels = std::array<const char*, kChunkPanels>;
using Totals = float[kChunkOutputs];

// Fetches the next chunk a little at each step, so that memory works while this one is multiplied. Its panels are
// fetched side by side, which memory serves faster than one run.
struct Lookahead {
  Panels next;
  int64_t pace;
  int64_t done = 0;

  HWY_INLINE void operator()(int64_t step) {
    hwy::Prefetch(next[step % kChunkPanels] + done);
    if (step % kChunkPanels == kChunkPanels - 1) done += pace;
  }
};

template <WeightBits kBits>
HWY_INLINE Bytes load_weights(const WeightGroup<kBits>& group, int64_t step, int64_t vector) {
  Bytes bytes = hn::LoadU(kU8, group.levels[step % std::ssize(group.levels)][vector * kLanes]);
  if constexpr (kBits == WeightBits::four) {
    bytes = step < kGroupSteps / 2 ? hn::And(bytes, hn::Set(kU8, 15)) : hn::ShiftRight<4>(bytes);
  }
  return kSignedWeights ? hn::Sub(bytes, hn::Set(kU8, zero_level(kBits))) : bytes;
}

template <WeightBits kBits>
HWY_INLINE Floats load_scales(const WeightGroup<kBits>& group, int64_t vector) {
  const Ints upper = hn::PromoteTo(kI32, hn::LoadU(kHalfBits, group.scales + (vector * kLanes)));
  return hn::BitCast(kF32, hn::ShiftLeft<16>(upper));
}

HWY_INLINE Ints broadcast_step(const int8_t* levels) {
  int32_t step = 0;
  hwy::CopyBytes<4>(levels, &step);
  return hn::Set(kI32, step);
}

HWY_INLINE Ints multiply_add(Bytes weights, Ints step, Ints sum) {
  constexpr hn::ScalableTag<std::conditional_t<kSignedWeights, int8_t, uint8_t>> kWeights;
  return hn::SumOfMulQuadAccumulate(kI32, hn::BitCast(kWeights, weights), hn::BitCast(kI8, step), sum);
}

// The sum may wrap on the way: only its final value has to fit.
HWY_INLINE Shorts multiply_add(Bytes weights, Ints step, Shorts sum) {
  return hn::Add(sum, hn::SatWidenMulPairwiseAdd(kI16, weights, hn::BitCast(kI8, step)));
}

HWY_INLINE Floats to_floats(Ints sum) { return hn::ConvertTo(kF32, sum); }
HWY_INLINE Floats to_floats(Shorts sum) { return to_floats(hn::WidenMulPairwiseAdd(kI32, sum, hn::Set(kI16, 1))); }

// Adds to one panel's columns of `totals`, or overwrites them. Their rows are kStride apart.
template <int64_t kRows, int64_t kStride, bool kAdd, WeightBits kBits, class EachStep>
HWY_INLINE void multiply_group(const TileGroup& tile, const WeightGroup<kBits>& group, EachStep&& each_step,
                               float* totals) {
  Sum sums[kRows][kPanelVectors];
#pragma GCC unroll 32
  for (int64_t i = 0; i < kRows * kPanelVectors; ++i) {
    sums[i / kPanelVectors][i % kPanelVectors] =
        hn::BitCast(hn::DFromV<Sum>(), hn::Set(kI32, tile.starts[i / kPanelVectors]));
  }
#pragma GCC unroll 16
  for (int64_t step = 0; step < kGroupSteps; ++step) {
    each_step(step);
    Bytes weights[kPanelVectors];
#pragma GCC unroll 4
    for (int64_t v = 0; v < kPanelVectors; ++v) weights[v] = load_weights(group, step, v);
#pragma GCC unroll 8
    for (int64_t row = 0; row < kRows; ++row) {
      const Ints inputs = broadcast_step(tile.levels[row] + (4 * step));
#pragma GCC unroll 4
      for (int64_t v = 0; v < kPanelVectors; ++v) {
        sums[row][v] = multiply_add(weights[v], inputs, sums[row][v]);
        keep_in_register(sums[row][v]);
      }
    }
  }
#pragma GCC unroll 4
  for (int64_t v = 0; v < kPanelVectors; ++v) {
    const Floats scales = load_scales(group, v);
#pragma GCC unroll 8
    for (int64_t row = 0; row < kRows; ++row) {
      float* total = totals + (row * kStride) + (v * kLanes);
      const Floats product = hn::Mul(to_floats(sums[row][v]), scales);
      const Floats row_scale = splat(tile.scales[row]);
      store(kAdd ? hn::MulAdd(product, row_scale, load(total)) : hn::Mul(product, row_scale), total);
    }
  }
}

template <WeightBits kBits, int64_t kRows = kTileRows>
HWY_NOINLINE void multiply_tile(std::span<const TileGroup> tile, int64_t rows, const char* panel, Lookahead& ahead,
                                float* totals) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_tile<kBits, kRows - 1>(tile, rows, panel, ahead, totals);
  }
  Lookahead in_registers = ahead;
  const auto* weights = reinterpret_cast<const WeightGroup<kBits>*>(panel);
  for (const TileGroup& group : tile) {
    multiply_group<kRows, kChunkOutputs, true>(group, *weights++, in_registers, totals);
  }
  ahead.done = in_registers.done;
}

// The same sums for a single row, which waits only for memory: it reads the panels of a chunk side by side.
template <WeightBits kBits>
HWY_NOINLINE void multiply_row(std::span<const TileGroup> tile, const Panels& panels, float* totals) {
  constexpr int64_t kVectors = kChunkPanels * kPanelVectors;
  constexpr int64_t kBytesAhead = 512;
  for (int64_t index = 0; const TileGroup& row : tile) {
    const auto group = [&](int64_t v) -> const auto& {
      return reinterpret_cast<const WeightGroup<kBits>*>(panels[v / kPanelVectors])[index];
    };
    Sum sums[kVectors];
#pragma GCC unroll 16
    for (int64_t v = 0; v < kVectors; ++v) {  // NOLINT(modernize-loop-convert): GCC would keep the sums in memory.
      sums[v] = hn::BitCast(hn::DFromV<Sum>(), hn::Set(kI32, row.starts[0]));
    }
#pragma GCC unroll 16
    for (int64_t step = 0; step < kGroupSteps; ++step) {
      const Ints inputs = broadcast_step(row.levels[0] + (4 * step));
#pragma GCC unroll 16
      for (int64_t v = 0; v < kVectors; ++v) {
        if (v % kPanelVectors == 0 && step < std::ssize(group(v).levels)) {
          hwy::Prefetch(reinterpret_cast<const char*>(group(v).levels[step]) + kBytesAhead);
        }
        sums[v] = multiply_add(load_weights(group(v), step, v % kPanelVectors), inputs, sums[v]);
        keep_in_register(sums[v]);
      }
    }
#pragma GCC unroll 16
    for (int64_t v = 0; v < kVectors; ++v) {
      const Floats product = hn::Mul(to_floats(sums[v]), load_scales(group(v), v % kPanelVectors));
      store(hn::MulAdd(product, splat(row.scales[0]), load(totals + (v * kLanes))), totals + (v * kLanes));
    }
    ++index;
  }
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
