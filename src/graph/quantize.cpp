#include "graph/quantize.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/half.h"
#include "graph/compound.h"
#include "kernels/rounding.h"

namespace voxport {
namespace {

// Loops over blocks of a fixed size are the ones that compilers turn into SIMD.
constexpr size_t kBlock = 32;

float largest_magnitude(std::span<const float> values, const Value& weight) {
  const float largest = kernels::largest_magnitude(values);
  require(std::isfinite(largest), "{} holds a NaN or an infinity; the checkpoint is damaged", weight.name());
  return largest;
}

// Writes the low byte of round(value * factor) + offset.
void round_to_bytes(std::span<const float> values, float factor, int offset, char* bytes) {
  // In this sum a float has no bits left for a fraction, so its low bits are the nearest integer.
  const float shift = 0x1.8p23F + static_cast<float>(offset);
  const auto rounded = [&](size_t i) {
    return static_cast<char>(std::bit_cast<int32_t>((values[i] * factor) + shift));
  };
  size_t start = 0;
  for (; start + kBlock <= values.size(); start += kBlock) {
    std::array<char, kBlock> block{};
    for (size_t lane = 0; lane < kBlock; ++lane) block[lane] = rounded(start + lane);
    std::ranges::copy(block, bytes + start);
  }
  for (; start < values.size(); ++start) bytes[start] = rounded(start);
}

// Never zero or subnormal, so that its inverse is finite.
float step_size(float range, int steps) { return std::max(range / static_cast<float>(steps), 0x1p-100F); }

Value to_fp16(const Value& weight) {
  const auto make = [weight] {
    const Tensor source = make_tensor(weight);
    const float largest = largest_magnitude(source.values<float>(), weight);
    require(largest <= Float16::kMax, "{} reaches {}, which fp16 cannot hold; use fp32", weight.name(), largest);
    return source.to(DType::f16);
  };
  const Value stored = constant(DType::f16, fixed_sizes(weight.shape()), make, weight.name());
  return {op::Cast{}, {stored}, DType::f32, weight.shape()};
}

// The next f16 up, so that the largest weight still fits.
float half_step(float step) { return static_cast<float>(Float16((step * (1 + 0x1p-10F)) + 0x1p-24F)); }

Value to_uint8(const Value& weight) {
  const Tensor source = make_tensor(weight);
  const std::span<const float> values = source.values<float>();
  largest_magnitude(values, weight);
  const auto [low, high] = std::ranges::minmax(values);
  const float step = step_size(std::max(high, 0.0F) - std::min(low, 0.0F), UINT8_MAX);
  const auto zero_point = static_cast<int>(std::lrint(-std::min(low, 0.0F) / step));
  const auto make = [weight, step, zero_point] {
    const Tensor floats = make_tensor(weight);
    Tensor bytes = Tensor::uninitialized(DType::u8, floats.sizes());
    std::ranges::transform(floats.values<float>(), bytes.values<uint8_t>().begin(), [&](float value) {
      return static_cast<uint8_t>(
          std::clamp(std::nearbyint(value / step) + static_cast<float>(zero_point), 0.0F, 255.0F));
    });
    return bytes;
  };
  return dequantize(constant(DType::u8, source.sizes(), make, weight.name() + "_quantized"), scalar(step, DType::f32),
                    zero_point);
}

struct Grid {
  float step;
  int zero_point;
};

// Spans zero and every value in `levels` steps.
Grid grid_for(std::span<const float> values, int levels, const Value& weight) {
  largest_magnitude(values, weight);
  std::array<float, kBlock> lows{};
  std::array<float, kBlock> highs{};
  const auto take = [&](size_t start, size_t lane) {
    lows[lane] = values[start + lane] < lows[lane] ? values[start + lane] : lows[lane];
    highs[lane] = values[start + lane] > highs[lane] ? values[start + lane] : highs[lane];
  };
  size_t start = 0;
  for (; start + kBlock <= values.size(); start += kBlock) {
    for (size_t lane = 0; lane < kBlock; ++lane) take(start, lane);
  }
  for (size_t lane = 0; start + lane < values.size(); ++lane) take(start, lane);
  const float below = -std::ranges::min(lows);
  const float above = std::ranges::max(highs);
  // A hair more than the range needs keeps both ends less than half a step outside.
  const float step = step_size((below + above) * 1.0001F, levels);
  const float slack = (static_cast<float>(levels) - ((below + above) / step)) / 2;
  return {step, static_cast<int>(std::lrint((below / step) + slack))};
}

// The sums from which least squares gives the best scale for the steps that `grid` rounds to. A large weight counts
// for more, as networks depend on those most.
std::pair<float, float> products_with_steps(std::span<const float> values, Grid grid, int levels, float least_weight) {
  constexpr size_t kLanes = 8;
  const float inverse = 1 / grid.step;
  const auto lowest = static_cast<float>(-grid.zero_point);
  const auto highest = static_cast<float>(levels - grid.zero_point);
  std::array<float, kLanes> with_values{};
  std::array<float, kLanes> with_steps{};
  const auto take = [&](size_t start, size_t lane) {
    const float value = values[start + lane];
    float step = ((value * inverse) + 0x1.8p23F) - 0x1.8p23F;
    step = step < lowest ? lowest : step;
    step = step > highest ? highest : step;
    const float weighted = step * (std::fabs(value) + least_weight);
    with_values[lane] += weighted * value;
    with_steps[lane] += weighted * step;
  };
  size_t start = 0;
  for (; start + kLanes <= values.size(); start += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) take(start, lane);
  }
  for (size_t lane = 0; start + lane < values.size(); ++lane) take(start, lane);
  return {std::accumulate(with_values.begin(), with_values.end(), 0.0F),
          std::accumulate(with_steps.begin(), with_steps.end(), 0.0F)};
}

// With few levels, a finer grid that cuts off the extremes is often closer to the rest.
Grid fitted(const Grid& widest, std::span<const float> values, int levels) {
  Grid best = widest;
  double most_explained = 0;
  for (const float share : {1.0F, 0.93F, 0.86F, 0.79F}) {
    const auto [with_values, with_steps] =
        products_with_steps(values, {widest.step * share, widest.zero_point}, levels, 3 * widest.step);
    const double explained = static_cast<double>(with_values) * with_values / with_steps;
    if (!std::isfinite(explained) || explained <= most_explained) continue;
    most_explained = explained;
    best.step = step_size(with_values / with_steps, 1);
  }
  return best;
}

void round_within(std::span<const float> values, Grid grid, int levels, char* bytes) {
  round_to_bytes(values, 1 / grid.step, grid.zero_point, bytes);
  for (char& byte : std::span(bytes, values.size()))
    byte = static_cast<char>(std::clamp<int>(static_cast<signed char>(byte), 0, levels));
}

// Null for an operation that has no weights.
const Tolerance* tolerance_of(const Value& value) {
  return std::visit(
      [](const auto& op) -> const Tolerance* {
        if constexpr (requires { op.tolerance; }) return &op.tolerance;
        return nullptr;
      },
      value.op());
}

Precision precision_for(const Value& value, const Tolerance& tolerance, Precision wanted) {
  const bool takes_integers =
      value.as<op::Linear>() != nullptr || value.as<op::Embedding>() != nullptr || tolerance.widened;
  return takes_integers || wanted == Precision::fp16 ? std::min(wanted, tolerance.lowest) : Precision::fp32;
}

}  // namespace

Value quantize_to_int8(const Value& weight, int largest, DType scale_type) {
  const Sizes sizes = fixed_sizes(weight.shape());
  // The scales fall out of making the bytes, and are small enough to keep.
  auto scales = std::make_shared<Tensor>();
  const auto make_bytes = [weight, largest, scale_type, scales] {
    const Tensor source = make_tensor(weight);
    const std::span<const float> values = source.values<float>();
    const int64_t width = source.count() / source.size(0);
    Tensor bytes = Tensor::uninitialized(DType::i8, source.sizes());
    std::vector<float> steps;
    for (size_t start = 0; start < values.size(); start += width) {
      steps.push_back(step_size(largest_magnitude(values.subspan(start, width), weight), largest));
      if (scale_type == DType::f16) steps.back() = half_step(steps.back());
      round_to_bytes(values.subspan(start, width), 1 / steps.back(), 0, bytes.data() + start);
    }
    *scales = Tensor::of(steps);
    return bytes;
  };
  const auto make_scales = [make_bytes, scales] {
    if (!*scales) make_bytes();
    return *scales;
  };
  const Value rounded = dequantize(constant(DType::i8, sizes, make_bytes, weight.name() + "_quantized"),
                                   constant(DType::f32, {sizes[0]}, make_scales, weight.name() + "_scale"));
  const op::Dequantize op{.unquantized = [weight] { return make_tensor(weight); }};
  return {op, rounded.inputs(), rounded.dtype(), rounded.shape(), rounded.name()};
}

Value quantize_weight(const Value& weight, Precision precision) {
  switch (precision) {
    case Precision::fp16:
      return to_fp16(weight);
    case Precision::uint8:
      return to_uint8(weight);
    case Precision::int8:
      return quantize_to_int8(weight, kMaxInt8Weight, DType::f32);
    case Precision::int5:
    case Precision::int4:
      fail("{} weights come in groups, which this format lacks", name_of(precision));
    case Precision::fp32:
      break;
  }
  return weight;
}

GroupedWeight quantize_groups(const Value& weight, int bits, int64_t group_size) {
  const Sizes sizes = {weight.dim(0).fixed(), weight.dim(1).fixed() / group_size, group_size};
  const Sizes per_group = {sizes[0], sizes[1], 1};
  // The zero points and scales fall out of making the steps, and are small enough to keep.
  struct Grids {
    Tensor zero_points, scales;
  };
  auto grids = std::make_shared<Grids>();
  const auto make_steps = [=] {
    const Tensor source = make_tensor(weight);
    const Tensor steps = Tensor::uninitialized(DType::u8, sizes);
    const Grids made{Tensor::uninitialized(DType::u8, per_group), Tensor::uninitialized(DType::f32, per_group)};
    const std::span<const float> values = source.values<float>();
    const std::span<uint8_t> zero_points = made.zero_points.values<uint8_t>();
    const std::span<float> scales = made.scales.values<float>();
    for (size_t group = 0; group < scales.size(); ++group) {
      const std::span<const float> part = values.subspan(group * group_size, group_size);
      const int levels = (1 << bits) - 1;
      Grid grid = grid_for(part, levels, weight);
      if (bits <= 4) {
        grid = fitted(grid, part, levels);
        round_within(part, grid, levels, steps.data() + (group * group_size));
      } else {
        round_to_bytes(part, 1 / grid.step, grid.zero_point, steps.data() + (group * group_size));
      }
      zero_points[group] = static_cast<uint8_t>(grid.zero_point);
      scales[group] = grid.step;
    }
    *grids = made;
    return steps;
  };
  const auto maker = [&](Tensor Grids::* part) {
    return [=] {
      if (!grids->scales) make_steps();
      return *grids.*part;
    };
  };
  return {constant(DType::u8, sizes, make_steps, weight.name()),
          constant(DType::u8, per_group, maker(&Grids::zero_points), weight.name() + "_zero_point"),
          constant(DType::f32, per_group, maker(&Grids::scales), weight.name() + "_scale")};
}

Graph quantize(const Graph& graph, Precision precision) {
  // Tied weights stay tied.
  std::map<std::tuple<Value, Precision, bool>, Value> stored;
  return graph.rewritten([&](const Value& value, const Value&) {
    const Tolerance* tolerance = tolerance_of(value);
    const Precision chosen = tolerance == nullptr ? Precision::fp32 : precision_for(value, *tolerance, precision);
    if (chosen == Precision::fp32 || !is_constant(value.input(1))) return value;
    std::vector<Value> inputs = value.inputs();
    const bool all_bits = chosen == Precision::int8 && tolerance->widened;
    for (Value& input : std::span(inputs).subspan(1)) {
      if (!input || input.rank() < 2) continue;  // A bias.
      Value& weight = stored[{input, chosen, all_bits}];
      if (!weight) weight = all_bits ? quantize_to_int8(input, INT8_MAX, DType::f32) : quantize_weight(input, chosen);
      input = weight;
    }
    return value.with_inputs(std::move(inputs));
  });
}

}  // namespace voxport
