#include "convert/verify/weight_checks.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/ascii.h"

namespace voxport {
namespace {

// x86 CPUs without VNNI add two products of a weight and an 8-bit activation in 16 bits: 2 x 255 x 64 still fits.
constexpr int kLargestSafeWeight = 64;

std::string as_identifier(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_ascii_letter_or_digit(c); }, '_');
  return name;
}

// Formats add to a weight's name, and some change its dots.
std::vector<Finding> named_as_in(const Graph* source, std::vector<Finding> findings) {
  if (source == nullptr || findings.empty()) return findings;
  const std::vector<Value> values = source->values();
  for (Finding& finding : findings) {
    const std::string stored = as_identifier(finding.place);
    std::string name;
    for (const Value& value : values) {
      if (is_constant(value) && value.name().size() > name.size() && stored.starts_with(as_identifier(value.name())))
        name = value.name();
    }
    if (!name.empty() && name != finding.place)
      finding = {.place = name, .problem = fmt("(stored as {}) {}", finding.place, finding.problem)};
  }
  return findings;
}

// A NaN or an infinity has every bit of its exponent set. Blocks of a fixed size are what compilers turn into SIMD.
template <class Bits>
bool all_finite(const Tensor& tensor, Bits exponent) {
  const std::span bits(reinterpret_cast<const Bits*>(tensor.data()), static_cast<size_t>(tensor.count()));
  std::array<Bits, 64> largest{};
  const auto take = [&](size_t start, size_t lane) {
    largest[lane] = std::max(largest[lane], static_cast<Bits>(bits[start + lane] & exponent));
  };
  size_t start = 0;
  for (; start + largest.size() <= bits.size(); start += largest.size()) {
    for (size_t lane = 0; lane < largest.size(); ++lane) take(start, lane);
  }
  for (size_t lane = 0; start + lane < bits.size(); ++lane) take(start, lane);
  return std::ranges::max(largest) != exponent;
}

std::string non_finite_values(const Tensor& tensor) {
  if (tensor.dtype() == DType::f16    ? all_finite<int16_t>(tensor, 0x7C00)
      : tensor.dtype() == DType::bf16 ? all_finite<int16_t>(tensor, 0x7F80)
                                      : all_finite<int32_t>(tensor.to(DType::f32), 0x7F800000)) {
    return {};
  }
  const Tensor floats = tensor.to(DType::f32);
  const std::span<const float> values = floats.values<float>();
  // Other tools' attention masks are made of these two.
  if (std::ranges::all_of(values, [](float value) { return value == 0 || value == -INFINITY; })) return {};
  const auto first = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  return fmt("holds {} at element {}", std::isnan(*first) ? "a NaN" : "an infinity", first - values.begin());
}

std::string saturating_values(const Tensor& tensor) {
  const auto [low, high] = std::ranges::minmax(tensor.values<int8_t>());
  if (low >= -kLargestSafeWeight && high <= kLargestSafeWeight) return {};
  return fmt(
      "holds full-range int8 weights, from {} to {}; beyond {} they can saturate on x86 CPUs with AVX2 and no VNNI, "
      "which gives noise there. Export with `precision=int8`, or quantize with reduce_range",
      int{low}, int{high}, kLargestSafeWeight);
}

// A writer numbers the constants that have no name, so equal names mean nothing.
bool is_numbered(std::string_view name) {
  return name.empty() || name.starts_with("constant") || name.find("/constant") != std::string_view::npos;
}

// `slack` is a fraction of the largest value: tables and folded norms are computed, and systems round differently.
std::string difference_of(const Tensor& found, const Tensor& wanted, double slack) {
  if (found.dtype() != wanted.dtype() || found.sizes() != wanted.sizes()) {
    return fmt("is {} {}, where the source gives {} {}", name_of(found.dtype()), to_string(found.sizes()),
               name_of(wanted.dtype()), to_string(wanted.sizes()));
  }
  if (found.bytes() == wanted.bytes()) return {};
  const bool square = found.rank() == 2 && found.size(0) == found.size(1);
  if (square && found.transposed().bytes() == wanted.bytes()) return "is the source's matrix transposed";
  const Tensor found_floats = found.to(DType::f32);
  const Tensor wanted_floats = wanted.to(DType::f32);
  Comparison comparison;
  comparison.add(found_floats, wanted_floats);
  // What is not finite has been reported.
  if (!comparison.defect.empty()) return {};
  if (is_float(found.dtype()) && comparison.max_difference <= slack * comparison.largest_value) return {};
  int64_t count = 0;
  const float* next = found_floats.values<float>().data();
  for (const float value : wanted_floats.values<float>()) count += value != *next++ ? 1 : 0;
  return fmt("differs from the source in {} of {} values, by up to {:.3g}", count, wanted.count(),
             comparison.max_difference);
}

}  // namespace

std::vector<Finding> unsound_weights(const GraphFile& file, const Graph* source, const Monitor& monitor) {
  std::vector<Finding> findings;
  for (const auto& [weight, in_integer_product] : file.weights) {
    monitor.throw_if_cancelled();
    if (element_count(fixed_sizes(weight.shape())) == 0) continue;
    std::string problem;
    if (is_float(weight.dtype())) problem = non_finite_values(make_tensor(weight));
    if (weight.dtype() == DType::i8 && in_integer_product && weight.rank() >= 2)
      problem = saturating_values(make_tensor(weight));
    if (!problem.empty()) findings.push_back({.place = weight.name(), .problem = problem});
  }
  return named_as_in(source, first_few(std::move(findings), "unsound"));
}

WeightDifferences changed_weights(const GraphFile& file, const GraphFile& wanted, Precision precision, bool exact,
                                  const Graph& source, const Monitor& monitor) {
  std::map<std::string, Value> namesakes;
  for (const StoredWeight& weight : wanted.weights) namesakes.emplace(weight.values.name(), weight.values);
  int64_t compared = 0;
  std::vector<Finding> findings;
  for (const StoredWeight& stored : file.weights) {
    monitor.throw_if_cancelled();
    const Value& weight = stored.values;
    const auto namesake = find_weight(namesakes, weight.name());
    if (namesake == namesakes.end() || is_numbered(weight.name())) continue;
    const Value& other = namesake->second;
    const bool is_rounded = !is_float(weight.dtype()) || weight.name().find("_scale") != std::string::npos;
    if (!exact && (is_rounded || weight.dtype() != other.dtype() || weight.shape() != other.shape())) continue;
    ++compared;
    const std::string problem =
        difference_of(make_tensor(weight), make_tensor(other), precision == Precision::fp32 ? 1e-5 : 1e-3);
    if (!problem.empty()) findings.push_back({.place = weight.name(), .problem = problem});
  }
  return {compared, named_as_in(&source, first_few(std::move(findings), "changed"))};
}

}  // namespace voxport
