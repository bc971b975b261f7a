#include "graph/lstm.h"

#include <algorithm>

#include "graph/check.h"

namespace voxport {

Value lstm(const Value& x, const std::array<LstmWeights, 2>& directions, Tolerance tolerance) {
  const Dim width = directions[0].hidden.dim(-1);
  std::vector<Value> inputs = {x};
  for (const auto& [input, hidden, bias] : directions) {
    check(x.rank() == 3 && x.dtype() == DType::f32 && input.shape() == Shape{width * 4, x.dim(2)} &&
              hidden.shape() == Shape{width * 4, width} && bias.shape() == Shape{width * 4},
          "the LSTM's weights do not fit its input", {x, input, hidden, bias});
    inputs.insert(inputs.end(), {input, hidden, bias});
  }
  return {op::Lstm{tolerance}, std::move(inputs), x.dtype(), x.shape_with(2, width * 2), directions[0].input.name()};
}

std::array<LstmWeights, 2> lstm_weights(const Value& node) {
  const std::vector<Value>& in = node.inputs();
  return {{{in.at(1), in.at(2), in.at(3)}, {in.at(4), in.at(5), in.at(6)}}};
}

LstmWeights with_gates(const LstmWeights& weights, std::string_view from, std::string_view to) {
  const auto reordered = [&](const Value& weight) {
    const auto make = [weight, from = std::string(from), to = std::string(to)] {
      const Tensor source = make_tensor(weight);
      const int64_t width = source.size(0) / 4;
      Tensor result = Tensor::uninitialized(source.dtype(), source.sizes());
      char* next = result.data();
      for (const char gate : to)
        next = std::ranges::copy(source.rows(static_cast<int64_t>(from.find(gate)) * width, width).bytes(), next).out;
      return result;
    };
    return constant(weight.dtype(), fixed_sizes(weight.shape()), make, weight.name());
  };
  return {reordered(weights.input), reordered(weights.hidden), reordered(weights.bias)};
}

}  // namespace voxport
