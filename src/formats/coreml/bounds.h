// How large each value of a graph can get, whatever the graph's inputs are.
#pragma once

#include <map>

#include "graph/value.h"

namespace voxport::coreml {

template <class... Ops>
bool is_any(const Value& value) {
  return (... || (value.as<Ops>() != nullptr));
}

// Nothing is known of an input. Norms, softmax, `minimum(maximum(x, low), high)` and the like bound their results, and
// weights carry a bound onwards.
class Bounds {
 public:
  // No element's magnitude is larger; infinity if there is no telling. Ask in the graph's order, which keeps the
  // recursion shallow. Each weight is read once.
  double of(const Value& value);

 private:
  double work_out(const Value& value);
  double of_binary(op::Binary kind, const Value& value);
  double of_layer(const Value& layer);

  std::map<Value, double> known_;
  // The bound of each output channel of a linear layer.
  std::map<Value, std::vector<double>> outputs_;
};

}  // namespace voxport::coreml
