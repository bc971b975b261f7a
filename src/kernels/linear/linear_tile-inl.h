// The core of the linear kernel: a tile of quantized rows times a chunk of weights, in registers.
#if defined(VOXPORT_KERNELS_LINEAR_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_LINEAR_TILE_INL_H
#undef VOXPORT_KERNELS_LINEAR_TILE_INL_H
#else
#define VOXPORT_KERNELS_LINEAR_TILE_INL_H
#endif

#include <array>
#include <span>

#include "kernels/dot_product-inl.h"
#include "kernels/linear/packed_weights.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

using Sum = std::conditional_t<kHasDotProduct, Ints, Shorts>;

constexpr int64_t kPanelVectors = kPanelOutputs / kLanes;
// The sums of this many rows by this many panels fill the registers.
constexpr int64_t kRegisterRows = kLanes >= 8 ? 6 : (kHasDotProduct ? 4 : 2);
constexpr int64_t kTilePanels = kLanes == 16 ? 4 : 1;
// AMX takes a taller tile, and leaves to the vector registers only what has few rows.
constexpr bool kHasAmx = HWY_ARCH_X86_64 && HWY_TARGET == HWY_AVX3_SPR;
constexpr int64_t kTileRows = kHasAmx ? 16 : kRegisterRows;
// A tile meets a chunk of panels, which stays in the second-level cache for the other tiles.
constexpr int64_t kChunkPanels = 4;
constexpr int64_t kChunkOutputs = kChunkPanels * kPanelOutputs;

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

  HWY_INLINE void operator()(int64_t step, int64_t panel) {
    const int64_t turn = ((step * kTilePanels) + panel) % kChunkPanels;
    hwy::Prefetch(next[turn] + done);
    if (turn == kChunkPanels - 1) done += pace;
  }

  // For AMX, whose steps are whole groups and which leaves no room in the first-level cache.
  HWY_INLINE void operator()(int64_t panel) {
    constexpr int64_t kLine = 64;
    for (int64_t offset = (done + kLine - 1) & -kLine; offset < done + pace; offset += kLine)
      __builtin_prefetch(next[panel] + offset, /*rw=*/0, /*locality=*/2);
    if (panel == kChunkPanels - 1) done += pace;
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
  return add_dot_product(weights, hn::BitCast(kI8, step), sum);
}

// The sum may wrap on the way: only its final value has to fit.
HWY_INLINE Shorts multiply_add(Bytes weights, Ints step, Shorts sum) {
  return hn::Add(sum, hn::SatWidenMulPairwiseAdd(kI16, weights, hn::BitCast(kI8, step)));
}

HWY_INLINE Floats to_floats(Ints sum) { return hn::ConvertTo(kF32, sum); }
HWY_INLINE Floats to_floats(Shorts sum) { return to_floats(hn::WidenMulPairwiseAdd(kI32, sum, hn::Set(kI16, 1))); }

template <WeightBits kBits, size_t kPanels>
using Groups = std::array<const WeightGroup<kBits>*, kPanels>;

// Takes a tile's rows from `first` on. Adds to the panels' columns of `totals`.
// `fetch(step, panel)` is called before those weights are read.
template <int64_t kRows, WeightBits kBits, size_t kPanels, class Fetch>
HWY_INLINE void multiply_group(const TileGroup& tile, int64_t first, const Groups<kBits, kPanels>& groups,
                               Fetch&& fetch, float* totals) {
  constexpr int64_t kVectors = kPanels * kPanelVectors;
  Sum sums[kRows][kVectors];
#pragma GCC unroll 32
  for (int64_t i = 0; i < kRows * kVectors; ++i)
    sums[i / kVectors][i % kVectors] =
        hn::BitCast(hn::DFromV<Sum>(), hn::Set(kI32, tile.starts[first + (i / kVectors)]));
#pragma GCC unroll 16
  for (int64_t step = 0; step < kGroupSteps; ++step) {
    Bytes weights[kVectors];
#pragma GCC unroll 8
    for (int64_t row = 0; row < kRows; ++row) {
      const Ints inputs = broadcast_step(tile.levels[first + row] + (4 * step));
#pragma GCC unroll 16
      for (int64_t v = 0; v < kVectors; ++v) {
        if (row == 0 && v % kPanelVectors == 0) fetch(step, v / kPanelVectors);
        if (row == 0) weights[v] = load_weights(*groups[v / kPanelVectors], step, v % kPanelVectors);
        sums[row][v] = multiply_add(weights[v], inputs, sums[row][v]);
        keep_in_register(sums[row][v]);
      }
    }
  }
#pragma GCC unroll 16
  for (int64_t v = 0; v < kVectors; ++v) {
    const Floats scales = load_scales(*groups[v / kPanelVectors], v % kPanelVectors);
#pragma GCC unroll 8
    for (int64_t row = 0; row < kRows; ++row) {
      float* total = totals + (row * kChunkOutputs) + (v * kLanes);
      const Floats product = hn::Mul(to_floats(sums[row][v]), scales);
      const Floats row_scale = splat(tile.scales[first + row]);
      store(hn::MulAdd(product, row_scale, load(total)), total);
    }
  }
}

template <WeightBits kBits, size_t kPanels>
HWY_INLINE Groups<kBits, kPanels> groups_at(const char* const* panels, int64_t index) {
  Groups<kBits, kPanels> groups;
#pragma GCC unroll 4
  for (size_t i = 0; i < kPanels; ++i) groups[i] = reinterpret_cast<const WeightGroup<kBits>*>(panels[i]) + index;
  return groups;
}

template <WeightBits kBits, int64_t kRows = kRegisterRows>
HWY_NOINLINE void multiply_tile(std::span<const TileGroup> tile, int64_t first, int64_t rows, const char* const* panels,
                                Lookahead& ahead, float* totals) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_tile<kBits, kRows - 1>(tile, first, rows, panels, ahead, totals);
  }
  Lookahead in_registers = ahead;
  for (int64_t index = 0; const TileGroup& group : tile)
    multiply_group<kRows>(group, kHasAmx ? first : 0, groups_at<kBits, kTilePanels>(panels, index++), in_registers,
                          totals);
  ahead.done = in_registers.done;
}

// A single row waits only for memory, so it reads all the panels of a chunk side by side.
template <WeightBits kBits>
HWY_NOINLINE void multiply_row(std::span<const TileGroup> tile, const Panels& panels, const Panels& next,
                               float* totals) {
  for (int64_t index = 0; const TileGroup& row : tile) {
    const auto groups = groups_at<kBits, kChunkPanels>(panels.data(), index++);
    const auto ahead = &row == &tile.back() ? groups_at<kBits, kChunkPanels>(next.data(), 0)
                                            : groups_at<kBits, kChunkPanels>(panels.data(), index);
    // Into the second-level cache, which can wait for more lines at once than the first.
    const auto fetch = [&](int64_t step, int64_t panel) HWY_ATTR {
      const auto& levels = ahead[panel]->levels;
      if (step == 0) __builtin_prefetch(ahead[panel], /*rw=*/0, /*locality=*/2);
      if (step < std::ssize(levels)) __builtin_prefetch(levels[step], /*rw=*/0, /*locality=*/2);
    };
    multiply_group<1>(row, 0, groups, fetch, totals);
  }
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
