// What verifying a bundle found.
#pragma once

#include "bundle/manifest.h"
#include "convert/calibrate/plan.h"
#include "convert/comparison.h"
#include "convert/tasks/scores.h"

namespace voxport {

struct Finding {
  std::string file;
  // The layer, weight, output, key or token; empty for the file as a whole.
  std::string place;
  std::string problem;

  bool operator==(const Finding&) const = default;
  std::string text() const {
    return place.empty() ? fmt("{}: {}", file, problem) : fmt("{}: {} {}", file, place, problem);
  }
};

// The first few of these findings about tensors, and then one that says how many more are `adjective`.
std::vector<Finding> first_few(std::vector<Finding> findings, std::string_view adjective);

struct GraphResult {
  std::string name;
  std::string file;
  Precision precision = Precision::fp32;
  // How many of its tensors were compared with the source's.
  int64_t weights_compared = 0;
  // Empty if it was not run.
  std::vector<Comparison> outputs;
  // In the order in which they run. Measured only for a report, and to trace a fault.
  std::vector<Comparison> layers;
  // With the user's own tensors.
  std::vector<Comparison> expected;
};

// The graphs that run together at one precision.
struct VariantResult {
  Precision precision = Precision::fp32;
  std::vector<GraphResult> graphs;
  Scores scores;
  std::optional<Plan> plan;
  uint64_t bytes = 0;
  uint64_t fp32_bytes = 0;
  double compute_seconds = 0;
  double fp32_compute_seconds = 0;

  // The largest drift of an output.
  double output_drift() const;
  // The share of words that differ from fp32's. Without words, it is the output drift.
  double drift() const;
};

struct Verification {
  std::string name;
  Manifest manifest;
  // Causes come before their effects.
  std::vector<Finding> faults;
  // What is odd or went unchecked, but fails nothing.
  std::vector<Finding> notes;
  std::vector<VariantResult> variants;

  bool passed() const { return faults.empty(); }
  // These two leave out what has been said already.
  void fault(Finding finding);
  void note(Finding finding);
  // Throws a mismatch that gives the first fault.
  void require_passed() const;
};

}  // namespace voxport
