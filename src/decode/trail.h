// The emissions of all the paths of a search, which share their beginnings.
#pragma once

#include <algorithm>
#include <vector>

#include "decode/emission.h"

namespace voxport {

class Trails {
 public:
  using Id = int64_t;
  static constexpr Id kEmpty = -1;

  Id extend(Id trail, const Emission& emission) {
    steps_.push_back({trail, emission});
    return std::ssize(steps_) - 1;
  }

  std::vector<Emission> emissions(Id trail) const {
    std::vector<Emission> all;
    for (; trail != kEmpty; trail = steps_[trail].previous) all.push_back(steps_[trail].emission);
    std::ranges::reverse(all);
    return all;
  }

 private:
  struct Step {
    Id previous;
    Emission emission;
  };
  std::vector<Step> steps_;
};

}  // namespace voxport
