// The inputs of a graph that hold what it keeps from one run to the next.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace voxport {

struct State {
  enum class Kind : uint8_t {
    appended,  // A cache [rows, capacity, width] that each run adds to, from the position that `lengths` gives.
    carried,   // Replaced by each run; zeros at first.
    set_once,  // Given before the first run, and only read.
    lengths,   // i64 [rows or 1]: how many positions the runs so far have added.
  };

  Kind kind;
  int input;
  int output = -1;  // Holds the next value of an appended or carried state.
  int row_axis = 0;
};

// A written graph's own noise (see `uniform`) shows in a session as inputs after the others: noise.0, noise.1...
constexpr std::string_view kNoiseInputPrefix = "noise.";
// The metadata of a graph that samples `normal` noise has this key.
constexpr const char* kNormalNoiseKey = "voxport_normal_noise";

// States travel with a graph under this key of its metadata.
constexpr const char* kStatesKey = "voxport_states";
std::string to_string(const std::vector<State>& states);
std::vector<State> parse_states(std::string_view text);

}  // namespace voxport
