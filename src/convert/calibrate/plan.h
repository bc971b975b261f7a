// What calibrating chose for each layer of a model, in a file from which the same bundle can be made again.
#pragma once

#include "models/family.h"

namespace voxport {

// The steps in which an input is smoothed: 2 to the power of a quarter of one of these.
constexpr int kLowestSmoothing = -4;
constexpr int kHighestSmoothing = 12;

// The mean of each input of a layer, roughly: its level times the step.
struct Means {
  static constexpr int kHighestLevel = 99;

  std::vector<int> levels;
  double step = 0;

  static Means rounded(std::span<const double> exact);
  // f32 [inputs]
  Tensor tensor() const;
};

struct PlannedLayer {
  // That of its weight.
  std::string name;
  int64_t weights = 0;
  Precision precision = Precision::fp32;
  // The noise that it alone adds to its graph's outputs at the plan's precision, as a share of their power.
  double cost = 0;
  // For each input, a factor that it is divided by and its weights are multiplied with; empty for none.
  std::vector<int> smoothing;
  // Taken off the inputs before they meet rounded weights, and made up for in the bias; no levels for none.
  Means means;
  // See Tolerance.
  bool widened = false;
};

struct Plan {
  static constexpr int kFormatVersion = 1;

  std::string source_digest;
  // Of every layer that is not listed.
  Precision precision = Precision::int4;
  std::optional<int64_t> group_size;
  // The budget, and what was measured with this plan.
  double max_drift = 0;
  double drift = 0;
  std::vector<PlannedLayer> layers;

  static Plan read(const fs::path& file);
  void write(const fs::path& file) const;

  // Graphs that compute the same, and whose layers tolerate no less than the plan gives them, which is all that a
  // writer needs to know. Throws for a layer that the layout lacks.
  Layout applied_to(Layout layout) const;
};

// f32 [inputs]: the factors, or with `sign` -1 their inverses.
Tensor smoothing_factors(const std::vector<int>& smoothing, int sign);
// A constant [outputs, inputs] with each column multiplied by its factor.
Value smoothed_weight(const Value& weight, const std::vector<int>& smoothing, int sign = 1);

}  // namespace voxport
