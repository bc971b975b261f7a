// Many tiles times the same weights with AMX, with the same bits as multiply_group.
#if defined(VOXPORT_KERNELS_MULTIPLY_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_MULTIPLY_TILES_INL_H
#undef VOXPORT_KERNELS_MULTIPLY_TILES_INL_H
#else
#define VOXPORT_KERNELS_MULTIPLY_TILES_INL_H
#endif

#include <algorithm>

#include "kernels/amx.h"
#include "kernels/linear/linear_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

struct Tiles {
  const TileGroup* data;  // [tiles, groups], with tiles `stride` apart.
  int64_t stride;
  int64_t groups;
  int64_t rows;

  const TileGroup& at(int64_t row, int64_t group) const { return data[(row / kTileRows * stride) + group]; }
};

#if HWY_ARCH_X86_64 && HWY_TARGET == HWY_AVX3_SPR

// One must live on the thread that calls multiply_tiles.
using Multiplier = Amx;

template <int kPanels, class Visit>
HWY_INLINE void for_each_panel(const Visit& visit) {
  if constexpr (kPanels > 1) for_each_panel<kPanels - 1>(visit);
  visit(std::integral_constant<int, kPanels - 1>());
}

// AMX applies no scales. Its sums are stored, and scaled in vectors while it works on the next tile.
template <int kPanels>
struct UnscaledProduct {
  // A sum added to the bits of kRounder is a float with no conversion, and the offset takes kRounder out exactly.
  HWY_INLINE void scale_rows(int64_t first, int64_t end) const {
#pragma GCC unroll 8
    for (int64_t row = first; row < end; ++row) {
      if (row >= rows) return;
      const Ints start = hn::Add(hn::Set(kI32, tile->starts[row]), hn::BitCast(kI32, splat(kRounder)));
      const Floats row_scale = splat(tile->scales[row]);
#pragma GCC unroll 4
      for (int panel = 0; panel < kPanels; ++panel) {
        const Floats raised = hn::BitCast(kF32, hn::Add(hn::Load(kI32, sums[panel][row]), start));
        const Floats product = hn::MulAdd(raised, scales[panel], offsets[panel]);
        float* total = totals + (row * kChunkOutputs) + (panel * kLanes);
        store(hn::MulAdd(product, row_scale, load(total)), total);
      }
    }
  }

  Floats scales[kPanels]{};
  Floats offsets[kPanels]{};
  int32_t (*sums)[kTileRows][kPanelOutputs] = nullptr;
  const TileGroup* tile = nullptr;
  int64_t rows = 0;
  float* totals = nullptr;
};

// Adds to the rows of `totals`. `weights_at(group)` gives Groups.
// `fetch(panel)` is called once for each tile, group and panel.
template <class WeightsAt, class Fetch>
HWY_INLINE void multiply_tiles(const Tiles tiles, const WeightsAt& weights_at, Fetch&& fetch, float* totals) {
  // Of the tile registers, 0 and 1 take sums in turn. The others are loaded as soon as they are free.
  constexpr int kTile = 3;
  constexpr int kWeights = 4;
  constexpr int kPanels = std::tuple_size_v<decltype(weights_at(0))>;
  constexpr int64_t kShare = kTileRows / kPanels;
  alignas(64) int32_t memory[2][kPanels][kTileRows][kPanelOutputs];
  auto* sums = memory[0];
  UnscaledProduct<kPanels> last{.sums = memory[1]};
  Amx::load<kTile>(tiles.data->levels);
  for_each_panel<kPanels>([&](auto panel) HWY_ATTR { Amx::load<kWeights + panel>(weights_at(0)[panel]->levels); });
  for (int64_t group = 0; group < tiles.groups; ++group) {
    const int64_t next_group = std::min(group + 1, tiles.groups - 1);
    for (int64_t row = 0; row < tiles.rows; row += kTileRows) {
      const bool ends_group = row + kTileRows >= tiles.rows;
      const TileGroup& next = ends_group ? tiles.at(0, next_group) : tiles.at(row + kTileRows, group);
      for_each_panel<kPanels>([&](auto panel) HWY_ATTR {
        Amx::clear<panel % 2>();
        Amx::add_product<panel % 2, kTile, kWeights + panel>();
        if (panel == kPanels - 1) Amx::load<kTile>(next.levels);
        if (ends_group) Amx::load<kWeights + panel>(weights_at(next_group)[panel]->levels);
        fetch(panel);
        last.scale_rows(panel * kShare, (panel + 1) * kShare);
        Amx::store<panel % 2>(sums[panel]);
      });
      std::swap(sums, last.sums);
      last.tile = &tiles.at(row, group);
      last.rows = tiles.rows - row;
      last.totals = totals + (row * kChunkOutputs);
      for_each_panel<kPanels>([&](auto panel) HWY_ATTR {
        last.scales[panel] = load_scales(*weights_at(group)[panel], 0);
        last.offsets[panel] = hn::Mul(last.scales[panel], splat(-kRounder));
      });
    }
  }
  last.scale_rows(0, kTileRows);
}

#else

struct Multiplier {};

// Only for code that `kHasAmx` leaves out.
template <class WeightsAt, class Fetch>
void multiply_tiles(Tiles tiles, const WeightsAt& weights_at, Fetch&& fetch, float* totals);

#endif

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
