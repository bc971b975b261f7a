// How far the values of one output lie from those that they should be, over any number of runs.
#pragma once

#include <optional>

#include "base/tensor.h"
#include "graph/precision.h"

namespace voxport {

struct Comparison {
  std::string name;
  double max_difference = 0;
  double largest_value = 0;
  // Sums of squares, of the wanted values and of the differences.
  double signal = 0;
  double noise = 0;
  // The rows of scores, or the integers; and how many of them come out the same.
  int64_t decisions = 0;
  int64_t agreements = 0;
  // The most that one row of a batch has had.
  int64_t row_values = 0;
  bool integers = false;
  bool spectra = false;
  // What makes the numbers above moot: another shape, or a value that is not finite.
  std::string defect;

  void add(const Tensor& found, const Tensor& wanted);
  // For samples whose timing may differ: compares the spectra of the whole of each.
  void add_spectra(const Tensor& found, const Tensor& wanted);

  // Within 200 either way, which stands for equal values.
  double snr_db() const;
  // The noise over the signal; 0 for an output that is too small to say, or of integers.
  double noise_share() const;
  std::optional<double> agreement() const;
  // The share of decisions that differ; for an output that has none, the root of the noise's share.
  double drift() const;
  // What is wrong, to follow the name in a sentence; empty if rounding to `precision` explains the differences.
  std::string excess(Precision precision) const;
};

// 0 if there are none.
double largest_drift(std::span<const Comparison> outputs);

// The lowest signal-to-noise ratio that passes.
double lowest_snr_db(Precision precision);

}  // namespace voxport
