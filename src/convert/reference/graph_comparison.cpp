#include "convert/reference/graph_comparison.h"

#include <algorithm>

#include "engine/stream.h"
#include "fusion/operators/packed_attention.h"

namespace voxport {
namespace {

// Of the first sample. By then a decoder has something in its cache.
constexpr int kKeptCall = 4;

std::string describe(const std::vector<Port>& ports) {
  std::vector<std::string> texts;
  for (const Port& port : ports) {
    if (texts.size() < 6) texts.push_back(fmt("{} {}", port.name, replace_all(to_string(port.sizes), "-1", "?")));
  }
  return join(texts) + (ports.size() > texts.size() ? fmt(" and {} more", ports.size() - texts.size()) : "");
}

bool fits(const Port& port, const Port& other) {
  return std::ranges::equal(port.sizes, other.sizes, [](int64_t a, int64_t b) { return a < 0 || b < 0 || a == b; });
}

// An engine that keeps the caches itself keeps them equally long, so no loop makes such a call on it.
bool has_uneven_caches(const Session& session, const GraphCall& call) {
  return std::ranges::any_of(Stream::declared_states(session), [&](const State& state) {
    if (state.kind != State::Kind::lengths) return false;
    const Tensor lengths = call.inputs.at(state.input).to(DType::i64);
    const auto [least, most] = std::ranges::minmax(lengths.values<int64_t>());
    return least != most;
  });
}

void compare(const Graph& graph, const Session& session, const GraphCall& call, Precision precision,
             GraphComparison::Result& compared) {
  const std::vector<Tensor> outputs = session.run(call.inputs);
  bool failed = false;
  for (size_t i = 0; i < std::min(outputs.size(), call.outputs.size()); ++i) {
    if (i == compared.outputs.size()) compared.outputs.push_back({session.outputs()[i].name});
    const bool packed = i < graph.outputs().size() && fusion::holds_packed_keys(graph.outputs()[i].value);
    const auto numbers = [&](const Tensor& output) { return packed ? fusion::unpack_keys(output) : output; };
    const auto self_timed = graph.metadata().find(kSelfTimedKey);
    if (self_timed != graph.metadata().end() && self_timed->second == compared.outputs[i].name) {
      compared.outputs[i].add_spectra(outputs[i], call.outputs[i]);
    } else {
      compared.outputs[i].add(numbers(outputs[i]), numbers(call.outputs[i]));
    }
    failed |= !compared.outputs[i].excess(precision).empty();
  }
  const bool is_early = !compared.call || (call.sample == 0 && call.index == kKeptCall);
  if (compared.call_failed || !(failed || is_early)) return;
  compared.call = call.copy();
  compared.call_failed = failed;
}

}  // namespace

const GraphEntry* counterpart(const Bundle& bundle, const Graph& graph) {
  const GraphEntry* entry = bundle.find_graph(graph.name());
  return entry != nullptr ? entry : bundle.find_graph(graph.name().substr(graph.name().rfind('-') + 1));
}

HookFactory GraphComparison::hooks() {
  return [this](const Graph& graph, const Session& reference) { return hook_for(graph, reference); };
}

Hook GraphComparison::hook_for(const Graph& graph, const Session& reference) {
  const GraphEntry* entry = counterpart(bundle_, graph);
  if (entry == nullptr) return nullptr;
  Result& compared = results_[graph.name()];
  std::shared_ptr<Session> session;
  try {
    session = bundle_.load(entry->name);
  } catch (const Error& error) {
    compared.error = error.what();
    return nullptr;
  }
  if (!std::ranges::equal(session->inputs(), reference.inputs(), fits)) {
    compared.input_mismatch = fmt("takes {}, not {}", describe(session->inputs()), describe(reference.inputs()));
    return nullptr;
  }
  return [&compared, &graph, session, calls = calls_, precision = entry->precision](const GraphCall& call) {
    if (call.index >= calls || !compared.error.empty()) return;
    try {
      if (session->variables(1) && has_uneven_caches(*session, call)) return;
      compare(graph, *session, call, precision, compared);
    } catch (const Error& error) {
      compared.error = fmt("it fails to run: {}", error.what());
    }
  };
}

}  // namespace voxport
