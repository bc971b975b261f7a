#include "nn/projections.h"

#include <algorithm>

namespace voxport {

Value project_jointly(const Value& x, const std::vector<Projection>& projections, Tolerance tolerance) {
  std::vector<Value> weights;
  std::vector<Value> biases;
  for (const auto& [w, outputs, bias] : projections) {
    weights.push_back(w.tensor("weight", {outputs, x.dim(-1).fixed()}));
    biases.push_back(bias ? w.tensor("bias", {outputs}) : constant(Tensor::zeros(DType::f32, {outputs})));
  }
  const bool any_bias = std::ranges::any_of(projections, &Projection::bias);
  const Value joint =
      projections.at(0).weights.derived(fmt("to {}", weights.back().name()), [&] { return concat(weights, 0); });
  return linear(x, joint, any_bias ? concat(biases, 0) : Value(), tolerance);
}

std::vector<Value> project(const Value& x, const std::vector<Projection>& projections, Tolerance tolerance) {
  const Value all = project_jointly(x, projections, tolerance);
  std::vector<Value> results;
  int64_t start = 0;
  for (const Projection& projection : projections) {
    results.push_back(slice(all, -1, start, projection.outputs));
    start += projection.outputs;
  }
  return results;
}

}  // namespace voxport
