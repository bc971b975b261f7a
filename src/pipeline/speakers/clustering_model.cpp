#include "pipeline/speakers/clustering_model.h"

#include "base/bytes.h"
#include "base/error.h"
#include "models/common/config_bounds.h"

namespace voxport {

ClusteringModel ClusteringModel::read(const fs::path& folder) {
  require(fs::is_regular_file(folder / "config.yaml"),
          "it has no config.yaml; expected a pyannote pipeline, with that file and the folders segmentation, embedding "
          "and plda");
  const Config config = Config::parse_yaml(Bytes::map(folder / "config.yaml").view(), "config.yaml");
  const Config parts = config["pipeline"]["params"];
  require(parts["clustering"].text_or("") == "VBxClustering",
          "{} is not VBxClustering; only pipelines like community-1 are supported", parts["clustering"].where());
  parts["segmentation"].expect({"$model/segmentation"});
  parts["embedding"].expect({"$model/embedding"});
  parts["plda"].expect({"$model/plda"});
  const Config clustering = config["params"]["clustering"];
  return {.plda = Plda(folder / "plda"),
          .linkage_distance = number_within(clustering["threshold"], 0, 2, 0.6),
          .vbx = {number_within(clustering["Fa"], 1e-4, 100, 0.07), number_within(clustering["Fb"], 1e-4, 1000, 0.8)},
          .shortest_pause = number_within(config["params"]["segmentation"]["min_duration_off"], 0, 60, 0)};
}

}  // namespace voxport
