#include "kernels/linear/packed_weights.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/error.h"
// Only the baseline target is compiled, so that every CPU packs the same bytes.
#include "kernels/linear/hadamard-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using enum WeightBits;

// A vector is one step of one output.
constexpr hn::Full128<float> kStep;
constexpr hn::Full128<int32_t> kStepInts;
constexpr hn::Full32<uint8_t> kStepBytes;
using StepFloats = hn::Vec<decltype(kStep)>;
using Group = std::span<const float, kGroupInputs>;

HWY_INLINE StepFloats load_step(Group group, int64_t step) { return hn::LoadU(kStep, &group[4 * step]); }

HWY_INLINE StepFloats rounded(StepFloats values) {
  const StepFloats rounder = hn::Set(kStep, HWY_NAMESPACE::kRounder);
  return hn::Sub(hn::Add(values, rounder), rounder);
}

struct Extent {
  float farthest;  // From zero, with its sign.
  float length;    // Of the longer half.
};

Extent extent_of(Group group) {
  StepFloats low = hn::Zero(kStep);
  StepFloats high = hn::Zero(kStep);
  StepFloats squares = hn::Zero(kStep);
  for (int64_t step = 0; step < kGroupSteps; ++step) {
    const StepFloats values = load_step(group, step);
    low = hn::Min(low, values);
    high = hn::Max(high, values);
    squares = hn::Add(squares, hn::Mul(values, values));
  }
  squares = hn::Add(squares, hn::Reverse2(kStep, squares));
  require(hn::AllTrue(kStep, hn::IsFinite(squares)), "cannot quantize a weight that is NaN, infinite or past 1e18");
  const float lowest = hn::ReduceMin(kStep, low);
  const float highest = hn::ReduceMax(kStep, high);
  return {highest > -lowest ? highest : lowest, std::sqrt(hn::ReduceMax(kStep, squares))};
}

HWY_INLINE void store_levels(StepFloats levels, uint8_t* to) {
  hn::StoreU(hn::DemoteTo(kStepBytes, hn::ConvertInRangeTo(kStepInts, levels)), kStepBytes, to);
}

void pack_group(Group group, WeightGroup<eight>& to, int64_t column) {
  const Extent extent = extent_of(group);
  const float least =
      std::max({std::abs(extent.farthest) / kLargestWeight, extent.length / kWeightLength, kLeastScale});
  to.scales[column] = scale_above(least);
  const StepFloats factor = hn::Set(kStep, 1 / widened(to.scales[column]));
  for (int64_t step = 0; step < kGroupSteps; ++step) {
    const StepFloats level = rounded(hn::Mul(load_step(group, step), factor));
    store_levels(hn::Add(level, hn::Set(kStep, zero_level(eight))), to.levels[step][column]);
  }
}

HWY_INLINE StepFloats four_bit_level(StepFloats values, float scale) {
  return rounded(hn::Clamp(hn::Mul(values, hn::Set(kStep, 1 / scale)), hn::Set(kStep, -8), hn::Set(kStep, 7)));
}

// Tries several levels for the farthest weight, on the side that has eight. Each gives a least-squares scale.
float fitted_scale(Group group) {
  const float farthest = extent_of(group).farthest;
  float best_scale = kLeastScale;
  if (std::abs(farthest) < kLeastScale) return best_scale;
  float most_explained = 0;
  for (const float reach : {-7.0F, -7.5F, -8.0F, -8.5F, -9.0F}) {
    StepFloats products = hn::Zero(kStep);
    StepFloats squares = hn::Zero(kStep);
    for (int64_t step = 0; step < kGroupSteps; ++step) {
      const StepFloats level = four_bit_level(load_step(group, step), farthest / reach);
      products = hn::Add(products, hn::Mul(level, load_step(group, step)));
      squares = hn::Add(squares, hn::Mul(level, level));
    }
    const float product = hn::ReduceSum(kStep, products);
    const float scale = product / hn::ReduceSum(kStep, squares);
    if (product * scale > most_explained) {
      most_explained = product * scale;
      best_scale = scale;
    }
  }
  return best_scale;
}

void pack_group(Group group, WeightGroup<four>& to, int64_t column) {
  to.scales[column] = static_cast<uint16_t>((std::bit_cast<uint32_t>(fitted_scale(group)) + 0x8000U) >> 16U);
  const float scale = widened(to.scales[column]);
  const StepFloats zero = hn::Set(kStep, zero_level(four));
  for (int64_t step = 0; step < kGroupSteps / 2; ++step) {
    const StepFloats lower = hn::Add(four_bit_level(load_step(group, step), scale), zero);
    const StepFloats upper = hn::Add(four_bit_level(load_step(group, step + (kGroupSteps / 2)), scale), zero);
    store_levels(hn::MulAdd(upper, hn::Set(kStep, 16), lower), to.levels[step][column]);
  }
}

template <WeightBits kBits>
void pack_row(std::span<const float> row, char* panel, int64_t column) {
  auto* to = reinterpret_cast<WeightGroup<kBits>*>(panel);
  for (int64_t first = 0; first < std::ssize(row); first += kGroupInputs) {
    std::array<float, kGroupInputs> group{};
    std::copy_n(&row[first], std::min(kGroupInputs, std::ssize(row) - first), group.begin());
    pack_group(group, *to++, column);
  }
}

// `row` is whole groups, and is overwritten.
void pack_rotated_row(std::span<float> row, char* panel, int64_t column) {
  const int64_t groups = std::ssize(row) / kGroupInputs;
  // It refuses what is not finite.
  for (int64_t group = 0; group < groups; ++group) extent_of(row.subspan(group * kGroupInputs).first<kGroupInputs>());
  const float largest = HWY_NAMESPACE::rotate_groups(row.data(), groups, row.data());
  const float scale = std::max(largest / (kRotatedZeroLevel - 1), kLeastScale);
  // Both rotations lengthen their side.
  reinterpret_cast<RotatedPanel*>(panel)->scales[column] = scale / kGroupInputs;
  auto* levels = reinterpret_cast<uint8_t*>(panel + sizeof(RotatedPanel)) + (4 * column);
  for (int64_t i = 0; i < std::ssize(row); i += 4) {
    const StepFloats level = rounded(hn::Mul(hn::LoadU(kStep, &row[i]), hn::Set(kStep, 1 / scale)));
    store_levels(hn::Add(level, hn::Set(kStep, kRotatedZeroLevel)), levels + (i * kPanelOutputs));
  }
}

template <WeightBits kBits>
void unpack_column(const char* panel, int64_t column, std::span<float> row) {
  for (int64_t input = 0; input < std::ssize(row); ++input) {
    const auto& group = reinterpret_cast<const WeightGroup<kBits>*>(panel)[input / kGroupInputs];
    const int64_t step = input % kGroupInputs / 4;
    int level = group.levels[step % std::ssize(group.levels)][column][input % 4];
    if constexpr (kBits == four) level = step < kGroupSteps / 2 ? level % 16 : level / 16;
    row[input] = widened(group.scales[column]) * static_cast<float>(level - zero_level(kBits));
  }
}

}  // namespace
}  // namespace voxport::kernels
HWY_AFTER_NAMESPACE();

namespace voxport::kernels {

void pack_weights(std::span<const float> weights, const PackedWeights& layout, std::span<char> packed) {
  const int64_t inputs = layout.inputs;
  require(inputs > 0 && std::ssize(weights) == layout.outputs * inputs, "cannot pack {} weights as {} rows of {}",
          weights.size(), layout.outputs, inputs);
  require(std::ssize(packed) == layout.bytes(), "packing {} x {} weights takes {} bytes, not {}", layout.outputs,
          inputs, layout.bytes(), packed.size());
  std::vector<float> padded;
  for (int64_t output = 0; output < layout.outputs; ++output) {
    char* panel = &packed[output / kPanelOutputs * layout.panel_bytes()];
    if (output % kPanelOutputs == 0) std::memset(panel, 0, layout.panel_bytes());
    const std::span<const float> row = weights.subspan(output * inputs, inputs);
    if (layout.rotated) {
      padded.assign(row.begin(), row.end());
      padded.resize(parts(inputs, kGroupInputs) * kGroupInputs);
      pack_rotated_row(padded, panel, output % kPanelOutputs);
    } else {
      (layout.bits == four ? pack_row<four> : pack_row<eight>)(row, panel, output % kPanelOutputs);
    }
  }
}

void unpack_row(const PackedWeights& weights, int64_t output, float* row) {
  require(output >= 0 && output < weights.outputs, "there is no row {} in a table of {}", output, weights.outputs);
  (weights.bits == four ? unpack_column<four> : unpack_column<eight>)(weights.panel_of(output), output % kPanelOutputs,
                                                                      std::span(row, weights.inputs));
}

}  // namespace voxport::kernels
