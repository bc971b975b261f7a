// Several linear layers on one input as one product, which reads and quantizes that input once.
#pragma once

#include "nn/layers.h"

namespace voxport {

struct Projection {
  Weights weights;
  int64_t outputs;
  bool bias = true;
};

// Their results side by side, on the last axis.
Value project_jointly(const Value& x, const std::vector<Projection>& projections, Tolerance tolerance = {});
// One result for each projection.
std::vector<Value> project(const Value& x, const std::vector<Projection>& projections, Tolerance tolerance = {});

}  // namespace voxport
