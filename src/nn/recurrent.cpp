#include "nn/recurrent.h"

#include <algorithm>
#include <cmath>

#include "graph/lstm.h"

namespace voxport {
namespace {

// `layer(index, x, states)` gives that layer's output and next states, which have no axis for the layer.
template <class Layer>
RecurrentStep through_layers(Value x, const RecurrentStates& states, const Layer& layer) {
  std::vector<Value> firsts;
  std::vector<Value> seconds;
  for (int64_t i = 0; i < states[0].dim(0).fixed(); ++i) {
    const RecurrentStep step = layer(i, x, RecurrentStates{select(states[0], 0, i), select(states[1], 0, i)});
    x = step.output;
    firsts.push_back(step.states[0]);
    seconds.push_back(step.states[1]);
  }
  return {x, {stack(firsts, 0), stack(seconds, 0)}};
}

// The start of a padded state [batch, width] in its own shape, and back.
Value unpacked(const Value& state, const Sizes& sizes) {
  Shape shape = shape_of(sizes);
  shape.insert(shape.begin(), state.dim(0));
  return reshape(slice(state, 1, 0, element_count(sizes)), shape);
}

Value packed(const Value& x, const Dim& width) {
  const int64_t count = element_count(fixed_sizes({x.shape().begin() + 1, x.shape().end()}));
  return pad(reshape(x, {x.dim(0), count}), 1, 0, width - count);
}

Value unit_length(const Value& x) { return x / sqrt(sum(x * x, -1) + 1e-6); }

// Its layers are small, and the memory would keep their rounding, so all stay exact.
RecurrentStep kda_layer(const Value& x, const RecurrentStates& states, const Weights& w, const KdaConfig& c) {
  const int64_t inner = c.heads * c.head_size;
  const Shape row = {x.dim(0), c.heads, 1, c.head_size};
  const Shape column = {x.dim(0), c.heads, c.head_size, 1};
  const auto dense = [&](const Value& input, std::string_view name, int64_t outputs, bool bias = false) {
    return linear(input, w[name], outputs, {.bias = bias, .tolerance = kExact});
  };

  std::vector<Value> inputs;
  std::vector<Value> filters;
  for (const char name : {'q', 'k', 'v'}) {
    inputs.push_back(dense(x, fmt("{}_proj", name), inner));
    filters.push_back(squeeze(w.tensor(fmt("{}_conv1d.weight", name), {inner, 1, c.taps}), 1));
  }
  const Value earlier = slice(unpacked(states[1], {3 * inner, c.taps}), -1, 1, c.taps - 1);
  const Value taps = concat({earlier, unsqueeze(concat(inputs, -1), -1)}, -1);
  const std::vector<Value> qkv = split(silu(sum(taps * concat(filters, 0), -1)), 1, 3);
  const Value query = unit_length(reshape(qkv[0], row)) / std::sqrt(static_cast<double>(c.head_size));
  const Value key = unit_length(reshape(qkv[1], row));

  const Value time =
      softplus(dense(dense(x, "f_proj.0", c.head_size), "f_proj.1", inner) + w.tensor("dt_bias", {inner}));
  const Value rate = exp(reshape(w.tensor("A_log", {c.heads}), {c.heads, 1, 1})) * -1;
  const Value strength = reshape(sigmoid(dense(x, "b_proj", c.heads)), {x.dim(0), c.heads, 1, 1});
  Value memory = unpacked(states[0], {c.heads, c.head_size, c.head_size}) * exp(reshape(time, row) * rate);
  memory = memory + strength * (reshape(qkv[2], column) - sum(memory * key, -1)) * key;

  const Value read = reshape(sum(memory * query, -1), row);
  const Value normalized = read / sqrt(mean(read * read, -1) + 1e-5) * w.tensor("o_norm.weight", {c.head_size});
  const Value gate = sigmoid(dense(dense(x, "g_proj.0", c.head_size), "g_proj.1", inner, /*bias=*/true));
  return {dense(reshape(normalized, gate.shape()) * gate, "o_proj", x.dim(1).fixed()),
          {packed(memory, c.state_width()), packed(taps, c.state_width())}};
}

Value sum_of_biases(const Value& first, const Value& second) {
  const auto make = [=] {
    const Tensor left = make_tensor(first);
    const Tensor right = make_tensor(second);
    std::vector<float> sums(left.count());
    std::ranges::transform(left.values<float>(), right.values<float>(), sums.begin(), std::plus());
    return Tensor::of(sums);
  };
  return constant(DType::f32, fixed_sizes(first.shape()), make, first.name());
}

}  // namespace

Value bidirectional_lstm(Value x, const Weights& w, int64_t width, int64_t layers, Tolerance tolerance) {
  for (int64_t layer = 0; layer < layers; ++layer) {
    const auto direction = [&](std::string_view suffix) {
      const auto tensor = [&](std::string_view name, const Sizes& sizes) {
        return w.tensor(fmt("{}_l{}{}", name, layer, suffix), sizes);
      };
      return with_gates({tensor("weight_ih", {4 * width, x.dim(2).fixed()}), tensor("weight_hh", {4 * width, width}),
                         sum_of_biases(tensor("bias_ih", {4 * width}), tensor("bias_hh", {4 * width}))},
                        "ifco", kLstmGates);
    };
    x = lstm(x, {direction(""), direction("_reverse")}, tolerance);
  }
  return x;
}

RecurrentStep lstm_step(Value x, const RecurrentStates& states, const Weights& w, Tolerance tolerance) {
  const int64_t width = states[0].dim(2).fixed();
  return through_layers(std::move(x), states, [&](int64_t layer, const Value& input, const RecurrentStates& before) {
    const auto product = [&](const Value& from, std::string_view kind) {
      const Value weight = w.tensor(fmt("weight_{}_l{}", kind, layer), {4 * width, from.dim(1).fixed()});
      return linear(from, weight, w.tensor(fmt("bias_{}_l{}", kind, layer), {4 * width}), tolerance);
    };
    // Input, forget, candidate and output.
    const std::vector<Value> gates = split(product(input, "ih") + product(before[0], "hh"), -1, 4);
    const Value cell = sigmoid(gates[1]) * before[1] + sigmoid(gates[0]) * tanh(gates[2]);
    const Value hidden = sigmoid(gates[3]) * tanh(cell);
    return RecurrentStep{hidden, {hidden, cell}};
  });
}

RecurrentStep kda_step(Value x, const RecurrentStates& states, const Weights& w, const KdaConfig& c) {
  RecurrentStep step =
      through_layers(std::move(x), states, [&](int64_t layer, const Value& input, const RecurrentStates& before) {
        const RecurrentStep update = kda_layer(layer_norm(input, w["norms"][layer]), before, w["layers"][layer], c);
        return RecurrentStep{input + update.output, update.states};
      });
  if (c.final_norm) step.output = layer_norm(step.output, w["final_norm"]);
  return step;
}

}  // namespace voxport
