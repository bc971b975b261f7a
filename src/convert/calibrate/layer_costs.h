// What rounding each layer's weights costs, measured one layer at a time at the outputs of its graph.
#pragma once

#include "convert/calibrate/plan.h"
#include "convert/reference/reference.h"

namespace voxport {

class LayerCosts {
 public:
  // For the linear layers that `plan`'s precision would round to integers.
  LayerCosts(const Reference& reference, const Plan& plan);

  // For Reference::run: notes how large each layer's inputs are, and keeps a few calls.
  HookFactory hooks(Monitor& monitor);
  // After that run. The layers are in the order in which they run.
  std::vector<PlannedLayer> measure(Monitor& monitor);

 private:
  struct Layer {
    PlannedLayer planned;
    Value weight;
    // Whether its inputs may be centred and smoothed. A table that is also looked up must stay as it is.
    bool adjustable = true;
    // For each input, the mean and then the mean square, added up over so many calls.
    std::vector<double> moments;
    int calls = 0;
    // For each input, the mean square of what the rounded weights will meet.
    std::vector<double> powers;
  };

  // Null for anything but a linear layer that is measured.
  Layer* layer_of(const Value& value);
  static void choose_means(Layer& layer);
  Tensor rounding_error(Layer& layer) const;
  void measure_graph(const Graph& graph, const std::function<void()>& measured, Monitor& monitor);

  const Reference& reference_;
  int64_t group_size_;
  std::vector<std::string> order_;
  std::map<std::string, Layer> layers_;
  std::map<std::string, std::vector<GraphCall>> calls_;
};

}  // namespace voxport
