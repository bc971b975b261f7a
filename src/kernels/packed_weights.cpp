#include "kernels/packed_weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
// Only the baseline target is compiled, so that every CPU packs the same bytes.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A vector is one step of one output.
constexpr hn::Full128<float> kStep;
constexpr hn::Full128<int32_t> kStepInts;
constexpr hn::Full32<int8_t> kStepBytes;

HWY_INLINE auto load_step(std::span<const float> row, int64_t first) {
  const int64_t count = std::ssize(row) - first;
  if (count >= 4) return hn::LoadU(kStep, &row[first]);
  return count > 0 ? hn::LoadN(kStep, &row[first], count) : hn::Zero(kStep);
}

float choose_scale(std::span<const float> row) {
  auto largest = hn::Zero(kStep);
  auto longest = hn::Zero(kStep);
  auto total = hn::Zero(kStep);
  for (int64_t group = 0; group < std::ssize(row); group += kGroupInputs) {
    auto squares = hn::Zero(kStep);
    for (int64_t step = 0; step < kGroupSteps; ++step) {
      const auto values = load_step(row, group + (4 * step));
      largest = hn::Max(largest, hn::Abs(values));
      squares = hn::Add(squares, hn::Mul(values, values));
    }
    longest = hn::Max(longest, hn::Add(squares, hn::Reverse2(kStep, squares)));
    total = hn::Add(total, squares);
  }
  require(hn::AllTrue(kStep, hn::IsFinite(total)), "cannot quantize a weight that is NaN, infinite or past 1e19");
  // Below this, squares underflow.
  constexpr float kSmallestScale = 1e-18F;
  return std::max({hn::ReduceMax(kStep, largest) / kLargestWeight,
                   std::sqrt(hn::ReduceMax(kStep, longest)) / kWeightLength, kSmallestScale});
}

void pack_row(std::span<const float> row, PanelHeader* panel, int64_t column) {
  panel->scales[column] = choose_scale(row);
  const auto factor = hn::Set(kStep, 1 / panel->scales[column]);
  auto* group = reinterpret_cast<WeightGroup*>(panel + 1);
  for (int64_t first = 0; first < std::ssize(row); first += kGroupInputs, ++group) {
    auto sums = hn::Zero(kStepInts);
    for (int64_t step = 0; step < kGroupSteps; ++step) {
      const auto levels = hn::NearestInt(hn::Mul(load_step(row, first + (4 * step)), factor));
      hn::StoreU(hn::DemoteTo(kStepBytes, levels), kStepBytes, group->weights[step][column]);
      sums = hn::Add(sums, levels);
    }
    sums = hn::Add(sums, hn::Reverse2(kStepInts, sums));
    group->sums[column][0] = static_cast<int16_t>(hn::ExtractLane(sums, 0));
    group->sums[column][1] = static_cast<int16_t>(hn::ExtractLane(sums, 2));
    panel->sums[column] += group->sums[column][0] + group->sums[column][1];
  }
}

}  // namespace
}  // namespace voxport::kernels
HWY_AFTER_NAMESPACE();

namespace voxport::kernels {

void pack_weights(std::span<const float> weights, int64_t inputs, std::span<char> packed) {
  require(inputs > 0 && std::ssize(weights) % inputs == 0, "cannot pack {} weights as rows of {}", weights.size(),
          inputs);
  const int64_t outputs = std::ssize(weights) / inputs;
  require(std::ssize(packed) == packed_bytes(outputs, inputs), "packing {} x {} weights takes {} bytes, not {}",
          outputs, inputs, packed_bytes(outputs, inputs), packed.size());
  for (int64_t output = 0; output < outputs; ++output) {
    char* panel = &packed[output / kPanelOutputs * panel_bytes(inputs)];
    if (output % kPanelOutputs == 0) std::memset(panel, 0, panel_bytes(inputs));
    pack_row(weights.subspan(output * inputs, inputs), reinterpret_cast<PanelHeader*>(panel), output % kPanelOutputs);
  }
}

void unpack_row(const PackedWeights& weights, int64_t output, float* row) {
  require(output >= 0 && output < weights.outputs, "there is no row {} in a table of {}", output, weights.outputs);
  const PanelHeader* panel = weights.panel(output / kPanelOutputs);
  const int64_t column = output % kPanelOutputs;
  for (int64_t input = 0; input < weights.inputs; ++input) {
    const WeightGroup& group = groups_of(panel)[input / kGroupInputs];
    const int64_t step = input % kGroupInputs / 4;
    row[input] = panel->scales[column] * static_cast<float>(group.weights[step][column][input % 4]);
  }
}

}  // namespace voxport::kernels
