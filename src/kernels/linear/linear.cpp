#include "kernels/linear/linear.h"

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear/linear.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linear/activation-inl.h"
#include "kernels/linear/multiply_tiles-inl.h"
#include "kernels/linear/quantize_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kSlabRows = 96;

// Quantized rows.
struct Slab {
  TileGroup* tiles;  // [tiles, groups]
  int64_t groups;
  int64_t first_row;
  int64_t rows;

  TileGroup* tile_of(int64_t row) const { return tiles + (row / kTileRows * groups); }
};

// The columns of y that four panels make. In a gated layer the first two are activated, and multiply the last two.
struct Chunk {
  Chunk(const Linear& linear, int64_t index)
      : first_column(index * most_columns(linear)),
        columns(std::min(most_columns(linear), linear.width() - first_column)) {
    for (int64_t panel = 0; panel < kChunkPanels; ++panel) {
      const int64_t column = panel * kPanelOutputs % most_columns(linear);
      const bool second_half = linear.gate == (panel < kChunkPanels / 2 ? Gate::second_half : Gate::first_half);
      // A panel past the last one repeats the first.
      outputs[panel] = first_column + (column < columns ? column : 0) + (second_half ? linear.width() : 0);
      panels[panel] = linear.weights.panel_of(outputs[panel]);
    }
  }

  static int64_t most_columns(const Linear& linear) { return kChunkOutputs / (linear.gate == Gate::none ? 1 : 2); }

  int64_t first_column;
  int64_t columns;
  std::array<int64_t, kChunkPanels> outputs;  // The first of each panel.
  Panels panels;
};

template <Activation kActivation, class Result>
void finish_tile(const Linear& linear, const Chunk& chunk, int64_t first_row, int64_t rows, const Totals* totals) {
  static constexpr std::array<float, kChunkOutputs> kZeros{};
  const Floats scale = splat(linear.scale);
  const bool gated = linear.gate != Gate::none;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t start = ((first_row + row) * linear.width()) + chunk.first_column;
    const float* residual = linear.residual != nullptr ? linear.residual + start : kZeros.data();
    Result* y = static_cast<Result*>(linear.y) + start;
    for_each_vector(chunk.columns, [&](int64_t i, auto count) HWY_ATTR {
      Floats value = activate<kActivation>(load(totals[row] + i));
      if (gated) value = hn::Mul(value, load(totals[row] + (kChunkOutputs / 2) + i));
      store(hn::MulAdd(value, scale, load(residual + i, count)), y + i, count);
    });
  }
}

void finish(const Linear& linear, const Chunk& chunk, int64_t first_row, int64_t rows, const Totals* totals) {
  const auto finisher =
      choose_finish(linear, []<Activation kActivation, class Result>() { return finish_tile<kActivation, Result>; });
  finisher(linear, chunk, first_row, rows, totals);
}

// A tile's results are short pieces of rows far apart, which the hardware does not foresee.
HWY_INLINE void prefetch_results(const Linear& linear, int64_t first_row, int64_t rows, int64_t column) {
  const int64_t stride = linear.width();
  const int64_t bytes = linear.half_output ? 2 : 4;
  for (int64_t row = 0, offset = (first_row * stride) + column; row < rows; ++row, offset += stride) {
    hwy::Prefetch(static_cast<const char*>(linear.y) + (offset * bytes));
    if (linear.residual != nullptr) hwy::Prefetch(linear.residual + offset);
  }
}

void read_bias(const Linear& linear, const Chunk& chunk, Totals& bias) {
  for (int64_t i = 0; i < kChunkOutputs; i += kLanes) {
    const int64_t output = chunk.outputs[i / kPanelOutputs] + (i % kPanelOutputs);
    const int64_t left = linear.bias != nullptr ? linear.weights.outputs - output : 0;
    store(left > 0 ? load(linear.bias + output, left) : splat(0), bias + i);
  }
}

// AMX reads only whole bytes.
template <WeightBits kBits>
Panels as_bytes(const Panels& panels, int64_t groups) {
  if constexpr (kBits == WeightBits::eight) return panels;
  thread_local hwy::AlignedVector<WeightGroup<WeightBits::eight>> memory;
  auto* to = at_least(memory, kChunkPanels * groups);
  Panels bytes;
  for (int64_t panel = 0; panel < kChunkPanels; ++panel) {
    bytes[panel] = reinterpret_cast<const char*>(to);
    for (const auto& from : std::span(reinterpret_cast<const WeightGroup<kBits>*>(panels[panel]), groups)) {
      std::ranges::copy(from.scales, to->scales);
#pragma GCC unroll 16
      for (int64_t step = 0; step < kGroupSteps; ++step)
        hn::StoreU(load_weights(from, step, 0), kU8, to->levels[step][0]);
      ++to;
    }
  }
  return bytes;
}

template <WeightBits kBits>
void multiply_with_amx(const Linear& linear, const Slab& slab, const Chunk& chunk, const Panels& next,
                       const Totals& bias) {
  // Their totals, AMX's sums and a group's operands fill the first-level cache.
  constexpr int64_t kBlockRows = 64;
  [[maybe_unused]] const Multiplier multiplier;
  const Panels panels = as_bytes<kBits>(chunk.panels, slab.groups);
  const auto weights_at = [&](int64_t group)
                              HWY_ATTR { return groups_at<WeightBits::eight, kChunkPanels>(panels.data(), group); };
  Lookahead ahead{next, parts(group_bytes(kBits), parts(slab.rows, kTileRows))};
  HWY_ALIGN Totals totals[kBlockRows];
  for (int64_t row = 0; row < slab.rows; row += kBlockRows) {
    const int64_t rows = std::min(kBlockRows, slab.rows - row);
    for (int64_t i = 0; i < rows; ++i) hwy::CopyBytes<sizeof(Totals)>(bias, totals[i]);
    multiply_tiles({slab.tile_of(row), slab.groups, slab.groups, rows}, weights_at, ahead, totals[0]);
    finish(linear, chunk, slab.first_row + row, rows, totals);
  }
}

template <WeightBits kBits>
void multiply_in_registers(const Linear& linear, const Slab& slab, const Chunk& chunk, const Panels& next,
                           const Totals& bias) {
  const int64_t panel_count = linear.gate == Gate::none ? parts(chunk.columns, kPanelOutputs) : kChunkPanels;
  Lookahead ahead{next, parts(group_bytes(kBits) / kGroupSteps, parts(slab.rows, kRegisterRows))};
  HWY_ALIGN Totals totals[kRegisterRows];
  for (int64_t row = 0; row < slab.rows; row += kRegisterRows) {
    const int64_t rows = std::min(kRegisterRows, slab.rows - row);
    for (int64_t i = 0; i < rows; ++i) hwy::CopyBytes<sizeof(Totals)>(bias, totals[i]);
    for (int64_t panel = 0; panel < panel_count; panel += kTilePanels) {
      const int64_t first = panel * kPanelOutputs;
      const int64_t end = std::min(chunk.columns, first + (kTilePanels * kPanelOutputs));
      for (int64_t column = first; column < end; column += kPanelOutputs)
        prefetch_results(linear, slab.first_row + row, rows, chunk.first_column + column);
      multiply_tile<kBits>(std::span(slab.tile_of(row), slab.groups), row % kTileRows, rows, &chunk.panels[panel],
                           ahead, totals[0] + first);
    }
    finish(linear, chunk, slab.first_row + row, rows, totals);
  }
}

template <WeightBits kBits>
void multiply_chunk(const Linear& linear, const Slab& slab, int64_t index) {
  const Chunk chunk(linear, index);
  HWY_ALIGN Totals bias;
  read_bias(linear, chunk, bias);
  // A prefetch past the end of the weights is harmless.
  const Panels next = Chunk(linear, index + 1).panels;
  if (slab.rows == 1) {
    multiply_row<kBits>(std::span(slab.tiles, slab.groups), chunk.panels, next, bias);
    return finish(linear, chunk, slab.first_row, 1, &bias);
  }
  if constexpr (kHasAmx) {
    // A single tile waits for memory either way.
    if (slab.rows > kTileRows) return multiply_with_amx<kBits>(linear, slab, chunk, next, bias);
  }
  multiply_in_registers<kBits>(linear, slab, chunk, next, bias);
}

void run_slab(const Linear& linear, int64_t first_row, int64_t rows, const ParallelFor& parallel_for) {
  thread_local hwy::AlignedVector<TileGroup> memory;
  const int64_t groups = parts(linear.weights.inputs, kGroupInputs);
  const Slab slab{at_least(memory, parts(rows, kTileRows) * groups), groups, first_row, rows};
  parallel_for(parts(rows, kTileRows), [&](int64_t tile) {
    for (int64_t row = tile * kTileRows; row < std::min(rows, (tile + 1) * kTileRows); ++row) {
      quantize_row(linear, first_row + row, slab.tile_of(row), row % kTileRows);
    }
  });
  const auto multiply =
      linear.weights.bits == WeightBits::four ? multiply_chunk<WeightBits::four> : multiply_chunk<WeightBits::eight>;
  parallel_for(parts(linear.width(), Chunk::most_columns(linear)),
               [&](int64_t index) { multiply(linear, slab, index); });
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
  if (linear.weights.rotated) return multiply_rotated(linear, parallel_for);
  dispatched(HWY_DISPATCH_TABLE(run_linear), UsesAmx::yes)(linear, parallel_for);
}

}  // namespace voxport::kernels
#endif
