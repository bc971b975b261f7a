#include "graph/precision.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"

namespace voxport {
namespace {

constexpr std::array<std::string_view, 6> kNames = {"fp32", "fp16", "uint8", "int8", "int5", "int4"};

}  // namespace

std::string_view name_of(Precision precision) { return kNames.at(static_cast<size_t>(precision)); }

std::vector<std::string_view> precision_names() { return {kNames.begin(), kNames.end()}; }

std::vector<std::string_view> graph_precision_names() {
  std::vector<std::string_view> names = precision_names();
  std::erase(names, name_of(Precision::int5));
  return names;
}

std::string precision_list(const std::vector<Precision>& precisions) {
  return join(precisions | std::views::transform([](Precision precision) { return name_of(precision); }));
}

std::optional<Precision> find_precision(std::string_view name) {
  const auto* found = std::ranges::find(kNames, ascii_lower(name));
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Precision>(found - kNames.begin());
}

Precision parse_precision(std::string_view name, const std::vector<std::string_view>& names) {
  const std::optional<Precision> precision = find_precision(name);
  if (precision && std::ranges::count(names, name_of(*precision)) > 0) return *precision;
  fail_usage("unknown precision '{}'; choose from {}", name, join(names));
}

}  // namespace voxport
