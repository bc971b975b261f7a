// The emissions of all the hypotheses of a search, as a tree in which each points to the one before it.
#pragma once

#include <algorithm>
#include <vector>

#include "decode/emission.h"

namespace voxport {

class Backpointers {
 public:
  using Id = int64_t;
  static constexpr Id kEmpty = -1;

  Id extend(Id history, const Emission& emission) {
    nodes_.push_back({history, emission});
    return std::ssize(nodes_) - 1;
  }

  std::vector<Emission> emissions(Id history) const {
    std::vector<Emission> all;
    for (; history != kEmpty; history = nodes_[history].previous) all.push_back(nodes_[history].emission);
    std::ranges::reverse(all);
    return all;
  }

 private:
  struct Node {
    Id previous;
    Emission emission;
  };
  std::vector<Node> nodes_;
};

}  // namespace voxport
