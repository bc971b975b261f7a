// A bundle's graphs beside the fp32 ones: each is given what its counterpart is given, so errors do not add up from
// graph to graph or from step to step, and each shows where it arises.
#pragma once

#include "bundle/bundle.h"
#include "convert/reference/reference.h"
#include "convert/verify/verification.h"

namespace voxport {

// The bundle's graph for one of a layout's, whatever model's name comes first; null if there is none.
const GraphEntry* counterpart(const Bundle& bundle, const Graph& graph);

class Lockstep {
 public:
  struct Track {
    std::vector<Comparison> outputs;
    // One that went wrong, or else an early one.
    std::optional<Call> call;
    bool call_failed = false;
    // Why it could not be loaded or run.
    std::string error;
    // How its inputs differ from the fp32 graph's.
    std::string misfit;
  };

  // Compares up to `calls` runs of each graph for each sample.
  Lockstep(const Bundle& bundle, int calls) : bundle_(bundle), calls_(calls) {}

  // For Reference::run. This object must outlive the run.
  Watch watch();
  // By the names of the layout's graphs.
  const std::map<std::string, Track>& tracks() const { return tracks_; }

 private:
  Watcher follow(const Graph& graph, const Session& reference);

  const Bundle& bundle_;
  int calls_;
  std::map<std::string, Track> tracks_;
};

}  // namespace voxport
