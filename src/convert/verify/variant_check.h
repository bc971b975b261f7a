// The checks of one precision of a bundle, each of which adds to its result and to the findings.
#pragma once

#include "bundle/source_model.h"
#include "convert/reference/lockstep.h"
#include "formats/format.h"

namespace voxport {

// Those at which every graph of the bundle can run.
std::vector<Precision> variants_of(const Manifest& manifest);

// Whether `text` has most of the built-in recording's words. Where fp32 itself does not get them, as with another
// language or random weights, every choice is a close call.
bool has_built_in_words(std::string_view text);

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
  // Takes the results of a run in lockstep. With `layers`, measures each layer even of a graph that passed.
  void judge(const Lockstep& lockstep, const Reference& reference, bool layers);
  // Runs the bundle by itself, beside what fp32 made of the same samples.
  void run_alone(const Reference& reference, std::span<const Sample> samples, std::span<const Outcome> wanted);
  // `built_in`: the first sample is the recording whose words are known.
  void judge_outcomes(bool built_in, std::optional<double> max_drift);

 private:
  // Another tool's files have no layout to their name, even once we have saved them again.
  bool is_own() const { return !verification_.manifest.layout.empty(); }
  GraphResult* result_for(const Graph& graph) const;
  WriteOptions write_options() const;
  void measure_layers(const Reference& reference, const Graph& graph, const Call& call, GraphResult& found);
  void blame(const GraphResult& graph);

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
