#include "convert/verify/layer_errors.h"

#include <algorithm>

#include "formats/examine.h"

namespace voxport {
namespace {

struct Tap {
  Value layer;
  // The bias or gain that it applies last, if any.
  std::string weight;

  std::string output() const { return "tap." + layer.name(); }
};

std::vector<Tap> taps_of(const Graph& graph) {
  std::vector<Tap> taps;
  std::set<std::string> names;
  for (const Value& value : graph.values()) {
    const bool is_layer = value.as<op::Linear>() != nullptr || value.as<op::Conv1d>() != nullptr ||
                          value.as<op::Conv>() != nullptr || value.as<op::LayerNorm>() != nullptr ||
                          value.as<op::RmsNorm>() != nullptr;
    if (!is_layer || value.name().empty() || !names.insert(value.name()).second) continue;
    const Value& last = value.inputs().back();
    taps.push_back({value, is_constant(last) ? last.name() : ""});
  }
  return taps;
}

Graph with_taps(Graph graph, const std::vector<Tap>& taps) {
  for (const Tap& tap : taps) graph.output(tap.output(), tap.layer);
  return graph;
}

std::map<std::string, Tensor> run_by_name(const Session& session, const GraphCall& call) {
  const std::vector<Tensor> outputs = session.run(call.inputs);
  std::map<std::string, Tensor> named;
  for (size_t i = 0; i < outputs.size(); ++i) named[session.outputs()[i].name] = outputs[i];
  return named;
}

// Another tool may lay a result out in another way; a norm of each head has an axis more.
void add_if_alike(std::vector<Comparison>& errors, const Tap& tap, const Tensor& found, const Tensor& wanted) {
  const int leading = std::min(wanted.rank() - 1, found.rank());
  if (found.count() != wanted.count() ||
      !std::equal(wanted.sizes().begin(), wanted.sizes().begin() + leading, found.sizes().begin())) {
    return;
  }
  // Named afterwards, since Comparison treats an output with a name like "logits" as scores.
  errors.emplace_back().add(found.reshaped(wanted.sizes()), wanted);
  errors.back().name = tap.layer.name();
}

}  // namespace

std::vector<Comparison> errors_by_layer(const Reference& reference, const Graph& graph, const GraphCall& call,
                                        const fs::path& file, const Engine& engine, Monitor& monitor) {
  std::vector<Tap> taps = taps_of(graph);
  std::set<std::string> weights;
  for (const Tap& tap : taps) {
    if (!tap.weight.empty()) weights.insert(tap.weight);
  }
  const StagedFolder folder(reference.scratch());
  const TappedFile tapped = tap_graph_file(file, weights, folder.path(), monitor);
  std::erase_if(taps, [&](const Tap& tap) { return !tapped.outputs.contains(tap.weight); });
  if (taps.empty()) return {};

  const auto wanted = run_by_name(*reference.compile(with_taps(graph, taps), monitor), call);
  const auto found = run_by_name(*engine.load(tapped.file), call);
  std::vector<Comparison> errors;
  for (const Tap& tap : taps) {
    const auto result = found.find(tapped.outputs.at(tap.weight));
    if (result == found.end()) continue;
    // In a file, a convolution has its channels first.
    const bool turned = tap.layer.as<op::Conv1d>() != nullptr && result->second.rank() == 3;
    add_if_alike(errors, tap, turned ? result->second.transposed() : result->second, wanted.at(tap.output()));
  }
  return errors;
}

std::vector<Comparison> errors_by_layer(const Reference& reference, const Graph& graph, const GraphCall& call,
                                        const WriteOptions& options, const Engine& engine, Monitor& monitor) {
  const std::vector<Tap> taps = taps_of(graph);
  const Graph tapped = with_taps(graph, taps);
  const auto wanted = run_by_name(*reference.compile(tapped, monitor), call);
  const StagedFolder folder(reference.scratch());
  const std::string file = format_named(engine.format()).write(tapped, folder.path(), options, monitor).at(0);
  const auto found = run_by_name(*engine.load(folder.path() / file), call);
  std::vector<Comparison> errors;
  for (const Tap& tap : taps) add_if_alike(errors, tap, found.at(tap.output()), wanted.at(tap.output()));
  return errors;
}

}  // namespace voxport
