#include "convert/calibrate/plan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/files/json_string.h"
#include "base/files/output.h"
#include "checkpoint/config/config.h"
#include "graph/ops.h"

namespace voxport {
namespace {

Precision read_precision(const Config& value) {
  const std::optional<Precision> precision = find_precision(value.text());
  require(precision.has_value(), "{} is '{}', which is no precision", value.where(), value.text());
  return *precision;
}

std::vector<int> read_levels(const Config& list, int lowest, int highest) {
  std::vector<int> levels;
  for (const int64_t level : list ? list.integers() : std::vector<int64_t>()) {
    require(level >= lowest && level <= highest, "{} holds {}, where {} to {} belongs", list.where(), level, lowest,
            highest);
    levels.push_back(static_cast<int>(level));
  }
  return levels;
}

PlannedLayer read_layer(const Config& json) {
  PlannedLayer layer{json["name"].text(), json["weights"].integer_or(0), read_precision(json["precision"]),
                     json["cost"].number_or(0)};
  layer.widened = json["widened"].boolean_or(false);
  layer.smoothing = read_levels(json["smoothing"], kLowestSmoothing, kHighestSmoothing);
  layer.means.levels = read_levels(json["means"], -Means::kHighestLevel, Means::kHighestLevel);
  if (!layer.means.levels.empty()) layer.means.step = json["mean_step"].number();
  return layer;
}

std::string json_line(const PlannedLayer& layer) {
  std::string line = fmt(R"(    {{"name": {}, "precision": "{}", "weights": {}, "cost": {:.3g})",
                         json_string(layer.name), name_of(layer.precision), layer.weights, layer.cost);
  if (layer.widened) line += R"(, "widened": true)";
  if (!layer.smoothing.empty()) line += fmt(R"(, "smoothing": [{}])", join(layer.smoothing, ","));
  if (!layer.means.levels.empty())
    line += fmt(R"(, "mean_step": {}, "means": [{}])", layer.means.step, join(layer.means.levels, ","));
  return line + "}";
}

// The bias that gives the same result once the means are taken off the inputs.
Value centred_bias(const Value& weight, const Value& bias, const Tensor& means) {
  const auto make = [=] {
    const Tensor weights = make_tensor(weight);
    const Tensor before = bias ? make_tensor(bias) : Tensor::zeros(DType::f32, {weights.size(0)});
    const float* next = weights.values<float>().data();
    std::vector<float> after;
    for (double sum : before.values<float>()) {
      for (const double mean : means.values<float>()) sum += mean * *next++;
      after.push_back(static_cast<float>(sum));
    }
    return Tensor::of(after);
  };
  return constant(DType::f32, {weight.dim(0).fixed()}, make, bias ? bias.name() : weight.name() + "_bias");
}

class Planner {
 public:
  explicit Planner(const Plan& plan) : precision_(plan.precision) {
    for (const PlannedLayer& layer : plan.layers) {
      require(layers_.emplace(layer.name, &layer).second, "it lists {} twice", layer.name);
      unseen_.insert(layer.name);
    }
  }

  Value rewrite(const Value& value) {
    const auto* linear = value.as<op::Linear>();
    const auto* embedding = value.as<op::Embedding>();
    if ((linear == nullptr && embedding == nullptr) || !is_constant(value.input(1))) return value;
    const auto found = layers_.find(value.input(1).name());
    if (found == layers_.end()) return value;
    const PlannedLayer& layer = *found->second;
    unseen_.erase(layer.name);

    Tolerance tolerance = linear != nullptr ? linear->tolerance : embedding->tolerance;
    tolerance.lowest = std::min(tolerance.lowest, layer.precision);
    // One scale for all frames would lose much of what the layer was raised for.
    tolerance.outliers |= layer.precision < precision_;
    tolerance.widened = layer.widened;
    if (embedding != nullptr)
      return {op::Embedding{tolerance}, value.inputs(), value.dtype(), value.shape(), value.name()};
    std::vector<Value> inputs = value.inputs();
    if (!layer.means.levels.empty()) centre(inputs, layer);
    if (!layer.smoothing.empty()) smooth(inputs, layer);
    return {op::Linear{tolerance}, inputs, value.dtype(), value.shape(), value.name()};
  }

  void require_all_seen() const {
    if (!unseen_.empty()) fail("the model has no layer {}; is the plan another model's?", *unseen_.begin());
  }

 private:
  static void centre(std::vector<Value>& inputs, const PlannedLayer& layer) {
    inputs.resize(3);
    require(inputs[1].dim(1) == std::ssize(layer.means.levels) && (!inputs[2] || is_constant(inputs[2])),
            "its {} means do not fit {}, which has {} inputs; is the plan another model's?", layer.means.levels.size(),
            layer.name, inputs[1].dim(1).text());
    const Tensor means = layer.means.tensor();
    inputs[0] = inputs[0] - constant(means, layer.name + "_means");
    inputs[2] = centred_bias(inputs[1], inputs[2], means);
  }

  void smooth(std::vector<Value>& inputs, const PlannedLayer& layer) {
    require(inputs[1].dim(1) == std::ssize(layer.smoothing),
            "it smooths {} inputs of {}, which has {}; is the plan another model's?", layer.smoothing.size(),
            layer.name, inputs[1].dim(1).text());
    // Graphs that share a weight go on sharing it.
    Value& weight = smoothed_[inputs[1]];
    if (!weight) weight = smoothed_weight(inputs[1], layer.smoothing);
    inputs[0] = inputs[0] * constant(smoothing_factors(layer.smoothing, -1), layer.name + "_smoothing");
    inputs[1] = weight;
  }

  Precision precision_;
  std::map<std::string, const PlannedLayer*> layers_;
  std::set<std::string> unseen_;
  std::map<Value, Value> smoothed_;
};

}  // namespace

Means Means::rounded(std::span<const double> exact) {
  double largest = 0;
  for (const double mean : exact) largest = std::max(largest, std::abs(mean));
  // A power of two, which is written and read exactly.
  Means means{.step = std::exp2(std::ceil(std::log2(largest / kHighestLevel)))};
  for (const double mean : exact) means.levels.push_back(static_cast<int>(std::lround(mean / means.step)));
  return means;
}

Tensor Means::tensor() const {
  std::vector<float> values(levels.size());
  std::ranges::transform(levels, values.begin(), [&](int level) { return static_cast<float>(level * step); });
  return Tensor::of(values);
}

Plan Plan::read(const fs::path& file) {
  const Config json = Config::parse_json(Bytes::map(file).view(), file.string());
  require(json["layers"].is_list(), "{} is not a plan, such as `max_drift` leaves in a bundle", file);
  const int64_t version = json["format_version"].size();
  require(version <= kFormatVersion, "{} has format version {}, and this release reads up to {}; update voxport", file,
          version, kFormatVersion);
  Plan plan{.source_digest = json["source_digest"].text_or(""),
            .precision = read_precision(json["precision"]),
            .max_drift = json["max_drift"].number_or(0),
            .drift = json["drift"].number_or(0)};
  if (json["group_size"]) plan.group_size = json["group_size"].size();
  for (const Config& layer : json["layers"].items()) plan.layers.push_back(read_layer(layer));
  return plan;
}

// One layer on each line, for people to edit and to compare.
void Plan::write(const fs::path& file) const {
  std::vector<std::string> lines(layers.size());
  std::ranges::transform(layers, lines.begin(), json_line);
  write_file(file, fmt(R"({{
  "format_version": {},
  "source_digest": {},
  "precision": "{}",
  "group_size": {},
  "max_drift": {:.6g},
  "drift": {:.6g},
  "layers": [
{}
  ]
}}
)",
                       kFormatVersion, json_string(source_digest), name_of(precision),
                       group_size ? fmt("{}", *group_size) : "null", max_drift, drift, join(lines, ",\n")));
}

Layout Plan::applied_to(Layout layout) const {
  Planner planner(*this);
  for (Graph& graph : layout.graphs)
    graph = graph.rewritten([&](const Value& value, const Value&) { return planner.rewrite(value); });
  planner.require_all_seen();
  return layout;
}

Tensor smoothing_factors(const std::vector<int>& smoothing, int sign) {
  // From a table, so that every system makes the same bytes.
  constexpr std::array kQuarters = {1.0F, 1.1892071F, 1.4142135F, 1.6817929F};
  std::vector<float> factors;
  factors.reserve(smoothing.size());
  for (const int step : smoothing) {
    const int raised = (sign * step) + (4 * kHighestSmoothing);
    factors.push_back(std::ldexp(kQuarters.at(raised % 4), (raised / 4) - kHighestSmoothing));
  }
  return Tensor::of(factors);
}

Value smoothed_weight(const Value& weight, const std::vector<int>& smoothing, int sign) {
  const auto make = [weight, factors = smoothing_factors(smoothing, sign)] {
    const Tensor source = make_tensor(weight);
    Tensor result = Tensor::uninitialized(DType::f32, source.sizes());
    const std::span<const float> columns = factors.values<float>();
    const float* from = source.values<float>().data();
    float* to = result.values<float>().data();
    for (int64_t row = 0; row < source.size(0); ++row) {
      for (const float factor : columns) *to++ = *from++ * factor;
    }
    return result;
  };
  return constant(DType::f32, fixed_sizes(weight.shape()), make, weight.name());
}

}  // namespace voxport
