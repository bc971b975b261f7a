// What can be said of a graph's weights without running it.
#pragma once

#include "convert/verify/verification.h"
#include "formats/examine.h"
#include "graph/graph.h"

namespace voxport {

// The findings have no file yet, and are in the order in which the weights are used. A place is named as in `source`,
// the graph that the file should hold, if that is given and has the weight.

// Those that are not finite, and int8 ones that can saturate.
std::vector<Finding> unsound_weights(const GraphFile& file, const Graph* source, const Monitor& monitor);

struct WeightDifferences {
  int64_t compared = 0;
  std::vector<Finding> findings;
};
// Those that differ from their namesakes in `wanted`, which is the source written again at `precision`. Unless the
// file should be `exact`ly that, what its maker may have rounded or laid out in another way is left out.
WeightDifferences changed_weights(const GraphFile& file, const GraphFile& wanted, Precision precision, bool exact,
                                  const Graph& source, const Monitor& monitor);

}  // namespace voxport
