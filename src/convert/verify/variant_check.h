// The checks of one precision of a bundle, each of which adds to its result and to the findings.
#pragma once

#include "bundle/source_model.h"
#include "convert/reference/graph_comparison.h"
#include "convert/verify/verification.h"
#include "formats/format.h"

namespace voxport {

class VariantCheck {
 public:
  // Of the bundle that `verification` describes. Adds a variant to it.
  VariantCheck(const fs::path& folder, Precision precision, const Engine& engine, Verification& verification,
               Monitor& monitor);

  const Bundle& bundle() const { return bundle_; }
  VariantResult& result() const { return verification_.variants[index_]; }

  // What needs no run. Without a layout, only what needs no source either.
  void examine(const Layout* layout);
  // Writes the source again, and compares the tensors by name.
  void compare_weights(const SourceModel& model, const Layout& layout, const fs::path& scratch);
  // Takes the results of a comparison graph by graph. With `layers`, measures each layer even of a graph that passed.
  void check_outputs(const GraphComparison& comparison, const Reference& reference, bool layers);
  // Runs the whole bundle, and scores it against what fp32 made of the same samples, which may be the built-in ones.
  void score(const Reference& reference, std::span<const Sample> samples, std::span<const Outcome> wanted,
             bool built_in);
  // After the outputs and the scores.
  void check_drift(double max_drift);

 private:
  // The manifest of another tool's files names no layout, even once we have saved them again.
  bool is_own() const { return !verification_.manifest.layout.empty(); }
  GraphResult* result_for(const Graph& graph) const;
  WriteOptions write_options() const;
  void measure_layers(const Reference& reference, const Graph& graph, const GraphCall& call, GraphResult& found);
  // As far as it gets: a failure is a fault.
  std::vector<Outcome> run_whole(const Reference& reference, std::span<const Sample> samples);
  void report_cause(const GraphResult& graph);

  fs::path folder_;
  const Engine& engine_;
  Verification& verification_;
  Monitor& monitor_;
  Bundle bundle_;
  size_t index_;
  // Differences that another tool or release may have meant. They are given if the graph's outputs are wrong.
  std::vector<Finding> suspects_;
  bool all_compared_ = true;
};

}  // namespace voxport
