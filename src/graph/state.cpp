#include "graph/state.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace voxport {
namespace {

constexpr std::array<std::string_view, 4> kKinds = {"appended", "carried", "set_once", "lengths"};

}  // namespace

std::string to_string(const std::vector<State>& states) {
  std::vector<std::string> entries;
  entries.reserve(states.size());
  for (const State& state : states) {
    entries.push_back(
        fmt("{}:{}:{}:{}", kKinds.at(static_cast<size_t>(state.kind)), state.input, state.output, state.row_axis));
  }
  return join(entries, ",");
}

std::vector<State> parse_states(std::string_view text) {
  std::vector<State> states;
  for (const std::string_view entry : split(text, ',')) {
    const std::vector<std::string_view> fields = split(entry, ':');
    const auto* kind = fields.size() == 4 ? std::ranges::find(kKinds, fields[0]) : kKinds.end();
    require(kind != kKinds.end(), "'{}' does not describe a state", entry);
    const auto number = [&](size_t field) {
      const int64_t value = parse_integer(fields[field]).value_or(-2);
      require(value >= -1 && value <= INT16_MAX, "'{}' does not describe a state", entry);
      return static_cast<int>(value);
    };
    states.push_back({static_cast<State::Kind>(kind - kKinds.begin()), number(1), number(2), number(3)});
  }
  return states;
}

}  // namespace voxport
