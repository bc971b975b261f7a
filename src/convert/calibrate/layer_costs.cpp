#include "convert/calibrate/layer_costs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "convert/comparison.h"
#include "graph/ops.h"
#include "graph/quantize.h"

namespace voxport {
namespace {

// The inputs' sizes are taken from the first calls for the first samples.
constexpr size_t kObservedSamples = 4;
constexpr int kObservedCalls = 32;
// Centring and smoothing each add a pass over the inputs, so each must take away a tenth of a layer's noise.
constexpr double kMostNoiseLeft = 0.9;
// Each also stores a float for each input, which in a narrower layer is over an eighth of its 4-bit weights.
constexpr int64_t kFewestOutputs = 64;

// Keeps calls of the first sample: the first one, or for a graph that runs in steps, every fourth of the first 16.
void keep_some(const GraphCall& call, std::vector<GraphCall>& kept) {
  if (call.sample != 0 || call.index >= 16 || (call.index != 0 && call.index % 4 != 3)) return;
  if (call.index == 3) kept.clear();
  kept.push_back(call.copy());
}

// f32 [2, inputs].
Value moments_of(const Value& x) {
  Dim rows = 1;
  for (int axis = 0; axis + 1 < x.rank(); ++axis) rows = rows * x.dim(axis);
  const Value flat = reshape(x, {rows, x.dim(-1)});
  return concat({mean(flat, 0), mean(square(flat), 0)}, 0);
}

// Noise in a weight counts by the size of its input. Dividing each input by the root of its size, and multiplying its
// weights by that, gives the large inputs finer steps, and is the best that one factor for each can do.
std::vector<int> smoothing_for(const std::vector<double>& powers) {
  std::vector<double> sorted = powers;
  std::ranges::sort(sorted);
  const double usual = sorted[sorted.size() / 2];
  if (!(usual > 0) || !std::isfinite(sorted.back())) return {};
  std::vector<int> steps;
  steps.reserve(powers.size());
  for (const double power : powers) {
    const double step = std::round(std::log2(std::max(power / usual, 1e-9)));
    steps.push_back(static_cast<int>(std::clamp<double>(step, kLowestSmoothing, kHighestSmoothing)));
  }
  return steps;
}

// What rounding adds to a weight [outputs, inputs] that is smoothed first and unsmoothed afterwards.
Tensor error_of(const Value& weight, const std::vector<int>& smoothing, int bits, int64_t group_size) {
  const Tensor exact = make_tensor(smoothing.empty() ? weight : smoothed_weight(weight, smoothing));
  const GroupedWeight grouped = quantize_groups(constant(exact, weight.name()), bits, group_size);
  const Tensor steps = make_tensor(grouped.steps);
  const Tensor zero_points = make_tensor(grouped.zero_points);
  const Tensor scales = make_tensor(grouped.scales);
  const Tensor error = Tensor::uninitialized(DType::f32, exact.sizes());
  const uint8_t* step = steps.values<uint8_t>().data();
  const float* value = exact.values<float>().data();
  float* next = error.values<float>().data();
  const uint8_t* zero_point = zero_points.values<uint8_t>().data();
  for (const float scale : scales.values<float>()) {
    for (int64_t i = 0; i < group_size; ++i) *next++ = (static_cast<float>(*step++ - *zero_point) * scale) - *value++;
    ++zero_point;
  }
  return smoothing.empty() ? error : make_tensor(smoothed_weight(constant(error), smoothing, -1));
}

// At the layer's own result, if its inputs were independent.
double noise_of(const Tensor& error, const std::vector<double>& powers) {
  double noise = 0;
  const float* next = error.values<float>().data();
  for (int64_t row = 0; row < error.size(0); ++row) {
    for (const double power : powers) {
      noise += power * *next * *next;
      ++next;
    }
  }
  return noise;
}

// Of the output that suffers most.
double noise_share(const Session& session, const std::vector<GraphCall>& calls, size_t position,
                   const std::vector<Tensor>& errors) {
  std::vector<Comparison> outputs;
  for (const Port& port : session.outputs()) outputs.push_back({port.name});
  for (const GraphCall& call : calls) {
    std::vector<Tensor> inputs = call.inputs;
    inputs.insert(inputs.begin() + static_cast<ptrdiff_t>(position), errors.begin(), errors.end());
    const std::vector<Tensor> results = session.run(inputs);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].add(results[i], call.outputs[i]);
  }
  double worst = 0;
  for (const Comparison& output : outputs) worst = std::max(worst, output.noise_share());
  return worst;
}

}  // namespace

LayerCosts::LayerCosts(const Reference& reference, const Plan& plan)
    : reference_(reference), group_size_(plan.group_size.value_or(kDefaultGroupSize)) {
  for (const Graph& graph : reference.layout().graphs) {
    for (const Value& value : graph.keeps_fp32() ? std::vector<Value>() : graph.values()) {
      const auto* linear = value.as<op::Linear>();
      const auto* embedding = value.as<op::Embedding>();
      if (linear == nullptr && embedding == nullptr) continue;
      const Value& weight = value.input(1);
      if (!is_constant(weight) || weight.dtype() != DType::f32 || weight.name().empty()) continue;
      const PlannedLayer planned{weight.name(), element_count(fixed_sizes(weight.shape())), plan.precision};
      Layer& layer = layers_.try_emplace(weight.name(), planned, weight).first->second;
      const Tolerance& tolerance = linear != nullptr ? linear->tolerance : embedding->tolerance;
      layer.planned.precision = std::min(layer.planned.precision, tolerance.lowest);
      layer.adjustable &=
          linear != nullptr && weight.shape() == layer.weight.shape() && weight.dim(0).fixed() >= kFewestOutputs;
      if (linear != nullptr && std::ranges::count(order_, weight.name()) == 0) order_.push_back(weight.name());
    }
  }
  std::erase_if(layers_, [](const auto& entry) { return entry.second.planned.precision <= Precision::fp16; });
  std::erase_if(order_, [&](const std::string& name) { return !layers_.contains(name); });
}

LayerCosts::Layer* LayerCosts::layer_of(const Value& value) {
  if (value.as<op::Linear>() == nullptr || !is_constant(value.input(1))) return nullptr;
  const auto found = layers_.find(value.input(1).name());
  return found != layers_.end() && found->second.weight.shape() == value.input(1).shape() ? &found->second : nullptr;
}

HookFactory LayerCosts::hooks(Monitor& monitor) {
  return [this, &monitor](const Graph& graph, const Session& /*session*/) -> Hook {
    Graph observed = graph;
    std::vector<Layer*> readers;
    for (const Value& value : graph.values()) {
      Layer* layer = layer_of(value);
      if (layer == nullptr || !layer->adjustable || layer->planned.precision != Precision::int4) continue;
      observed.output(fmt("moments.{}", readers.size()), moments_of(value.input(0)));
      readers.push_back(layer);
    }
    const std::shared_ptr<Session> session = readers.empty() ? nullptr : reference_.compile(observed, monitor);
    return [session, readers, &kept = calls_[graph.name()]](const GraphCall& call) {
      keep_some(call, kept);
      if (!session || call.sample >= kObservedSamples || call.index >= kObservedCalls) return;
      const std::vector<Tensor> outputs = session->run(call.inputs);
      for (size_t i = 0; i < readers.size(); ++i) {
        const std::span<const float> moments = outputs[call.outputs.size() + i].values<float>();
        std::vector<double>& sums = readers[i]->moments;
        sums.resize(moments.size());
        std::ranges::transform(sums, moments, sums.begin(), std::plus());
        ++readers[i]->calls;
      }
    };
  };
}

// A weight's error times its input's mean is the same in every frame, so nothing averages it out.
void LayerCosts::choose_means(Layer& layer) {
  for (double& moment : layer.moments) moment /= layer.calls;
  const std::span<const double> means = std::span(layer.moments).first(layer.moments.size() / 2);
  layer.powers.assign(layer.moments.begin() + std::ssize(means), layer.moments.end());
  const double power = std::accumulate(layer.powers.begin(), layer.powers.end(), 0.0);
  const double in_means = std::inner_product(means.begin(), means.end(), means.begin(), 0.0);
  if (!std::isfinite(power) || in_means <= (1 - kMostNoiseLeft) * power) return;
  layer.planned.means = Means::rounded(means);
  const Tensor taken = layer.planned.means.tensor();
  for (size_t i = 0; const double each : taken.values<float>()) {
    layer.powers[i] = std::max(layer.powers[i] - (each * ((2 * means[i]) - each)), 0.0);
    ++i;
  }
}

Tensor LayerCosts::rounding_error(Layer& layer) const {
  const int64_t width = layer.weight.dim(1).fixed();
  if (layer.planned.precision != Precision::int4) return error_of(layer.weight, {}, 7, width);
  const int64_t size = std::gcd(width, group_size_);
  Tensor plain = error_of(layer.weight, {}, 4, size);
  const std::vector<int> smoothing = layer.powers.empty() ? std::vector<int>() : smoothing_for(layer.powers);
  if (smoothing.empty()) return plain;
  Tensor smoothed = error_of(layer.weight, smoothing, 4, size);
  if (noise_of(smoothed, layer.powers) > kMostNoiseLeft * noise_of(plain, layer.powers)) return plain;
  layer.planned.smoothing = smoothing;
  return smoothed;
}

// One session serves for all the layers. Each gets an input [k, outputs], an error in the weights of its first k
// inputs, and all but the one that is measured are given a single row of zeros.
void LayerCosts::measure_graph(const Graph& graph, const std::function<void()>& measured, Monitor& monitor) {
  Graph probe = graph;
  std::map<const Layer*, Value> inputs;
  std::vector<Layer*> layers;
  std::vector<Tensor> errors;
  for (const Value& value : graph.values()) {
    Layer* layer = layer_of(value);
    if (layer == nullptr || inputs.contains(layer)) continue;
    const std::string name = fmt("error_{}", layers.size());
    inputs[layer] = probe.input(name, DType::f32, {Dim::named(name), value.dim(-1)});
    layers.push_back(layer);
    errors.push_back(Tensor::zeros(DType::f32, {1, value.dim(-1).fixed()}));
  }
  const std::vector<GraphCall>& calls = calls_[graph.name()];
  if (layers.empty() || calls.empty()) return;
  probe = probe.rewritten([&](const Value& value, const Value& original) {
    if (layer_of(original) == nullptr || value.rank() < 2) return value;
    const Value& error = inputs.at(layer_of(original));
    const Means& means = layer_of(original)->planned.means;
    const Value x = means.levels.empty() ? value.input(0) : value.input(0) - constant(means.tensor());
    return value + matmul(slice(x, -1, 0, error.dim(0)), error);
  });
  const std::unique_ptr<Session> session = reference_.compile(probe, monitor);
  for (size_t i = 0; i < layers.size(); ++i) {
    monitor.throw_if_cancelled();
    std::vector<Tensor> one = errors;
    one[i] = rounding_error(*layers[i]).transposed();
    layers[i]->planned.cost += noise_share(*session, calls, graph.inputs().size(), one);
    measured();
  }
}

std::vector<PlannedLayer> LayerCosts::measure(Monitor& monitor) {
  const auto total = static_cast<double>(order_.size());
  double done = 0;
  const auto report = [&](double count) { monitor.progress("Measuring layers", count, total, Monitor::Unit::items); };
  for (auto& entry : layers_) choose_means(entry.second);
  // A layer that several graphs share is measured in each.
  for (const Graph& graph : reference_.layout().graphs)
    measure_graph(graph, [&] { report(std::min(++done, total - 1)); }, monitor);
  report(total);
  std::vector<PlannedLayer> planned;
  planned.reserve(order_.size());
  for (const std::string& name : order_) planned.push_back(layers_.at(name).planned);
  return planned;
}

}  // namespace voxport
