// Agglomerative clustering with centroid linkage.
#pragma once

#include "pipeline/clustering/vectors.h"

namespace voxport {

// Each point's cluster, numbered in the order of their first points. A cluster is a subtree in which no merge was over
// more than `distance`. Time and memory grow with the square of the points.
std::vector<size_t> centroid_linkage(std::span<const Embedding> points, double distance);

}  // namespace voxport
