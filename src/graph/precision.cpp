#include "graph/precision.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace voxport {
namespace {

constexpr std::array<std::string_view, 5> kNames = {"fp32", "fp16", "uint8", "int8", "int4"};

}  // namespace

std::string_view name_of(Precision precision) { return kNames.at(static_cast<size_t>(precision)); }

std::vector<std::string_view> precision_names() { return {kNames.begin(), kNames.end()}; }

std::optional<Precision> find_precision(std::string_view name) {
  const auto* found = std::ranges::find(kNames, ascii_lower(name));
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Precision>(found - kNames.begin());
}

Precision parse_precision(std::string_view name) {
  if (const std::optional<Precision> precision = find_precision(name)) return *precision;
  fail_usage("unknown precision '{}'; choose from {}", name, join(kNames));
}

}  // namespace voxport
