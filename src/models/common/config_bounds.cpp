#include "models/common/config_bounds.h"

#include "base/error.h"

namespace voxport {

int64_t integer_within(const Config& setting, int64_t lowest, int64_t highest, std::optional<int64_t> fallback) {
  const int64_t value = fallback ? setting.integer_or(*fallback) : setting.integer();
  require(value >= lowest && value <= highest, "{} is {}; expected an integer from {} to {}", setting.where(), value,
          lowest, highest);
  return value;
}

double number_within(const Config& setting, double lowest, double highest, std::optional<double> fallback) {
  const double value = fallback ? setting.number_or(*fallback) : setting.number();
  require(value >= lowest && value <= highest, "{} is {}; expected a number from {} to {}", setting.where(), value,
          lowest, highest);
  return value;
}

int64_t odd_size(const Config& setting, std::optional<int64_t> fallback) {
  const int64_t size = fallback ? setting.size_or(*fallback) : setting.size();
  require(size % 2 == 1, "{} is {}; expected an odd number", setting.where(), size);
  return size;
}

int64_t checked_hop(int64_t hop, int64_t longest, const Config& setting) {
  // The released models have 160 or 320.
  constexpr int64_t kShortestHop = 80;
  require(hop >= kShortestHop && hop <= longest, "{} gives a frame every {} samples; expected {} to {}",
          setting.where(), hop, kShortestHop, longest);
  return hop;
}

}  // namespace voxport
