// What the folder of a pyannote pipeline has beside its two networks.
#pragma once

#include "pipeline/clustering/vbx.h"

namespace voxport {

struct ClusteringModel {
  // From config.yaml and plda/.
  static ClusteringModel read(const fs::path& folder);

  Plda plda;
  double linkage_distance = 0;
  VbxSettings vbx;
  double shortest_pause = 0;  // Between two turns of one speaker, in seconds.
};

}  // namespace voxport
