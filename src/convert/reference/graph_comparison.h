// Compares a bundle's graphs with the fp32 ones, one by one. Each is given the inputs of its fp32 counterpart (teacher
// forcing), so errors do not add up from graph to graph or from step to step, and each shows where it arises.
#pragma once

#include "bundle/bundle.h"
#include "convert/comparison.h"
#include "convert/reference/reference.h"

namespace voxport {

// The bundle's graph for one of a layout's, whatever model's name comes first; null if there is none.
const GraphEntry* counterpart(const Bundle& bundle, const Graph& graph);

class GraphComparison {
 public:
  struct Result {
    std::vector<Comparison> outputs;
    // One that went wrong, or else an early one.
    std::optional<GraphCall> call;
    bool call_failed = false;
    // Why it could not be loaded or run.
    std::string error;
    // How its inputs differ from the fp32 graph's.
    std::string input_mismatch;
  };

  // Compares up to `calls` runs of each graph for each sample.
  GraphComparison(const Bundle& bundle, int calls) : bundle_(bundle), calls_(calls) {}

  // For Reference::run. This object must outlive the run.
  HookFactory hooks();
  // By the names of the layout's graphs.
  const std::map<std::string, Result>& results() const { return results_; }

 private:
  Hook hook_for(const Graph& graph, const Session& reference);

  const Bundle& bundle_;
  int calls_;
  std::map<std::string, Result> results_;
};

}  // namespace voxport
