#include "convert/reference/lockstep.h"

#include <algorithm>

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

void compare(const Session& session, const Call& call, Precision precision, Lockstep::Track& track) {
  const std::vector<Tensor> outputs = session.run(call.inputs);
  bool failed = false;
  for (size_t i = 0; i < std::min(outputs.size(), call.outputs.size()); ++i) {
    if (i == track.outputs.size()) track.outputs.push_back({session.outputs()[i].name});
    track.outputs[i].add(outputs[i], call.outputs[i]);
    failed |= !track.outputs[i].excess(precision).empty();
  }
  const bool is_early = !track.call || (call.sample == 0 && call.index == kKeptCall);
  if (track.call_failed || !(failed || is_early)) return;
  track.call = call.copy();
  track.call_failed = failed;
}

}  // namespace

const GraphEntry* counterpart(const Bundle& bundle, const Graph& graph) {
  const GraphEntry* entry = bundle.find_graph(graph.name());
  return entry != nullptr ? entry : bundle.find_graph(graph.name().substr(graph.name().rfind('-') + 1));
}

Watch Lockstep::watch() {
  return [this](const Graph& graph, const Session& reference) { return follow(graph, reference); };
}

Watcher Lockstep::follow(const Graph& graph, const Session& reference) {
  const GraphEntry* entry = counterpart(bundle_, graph);
  if (entry == nullptr) return nullptr;
  Track& track = tracks_[graph.name()];
  std::shared_ptr<Session> session;
  try {
    session = bundle_.load(entry->name);
  } catch (const Error& error) {
    track.error = error.what();
    return nullptr;
  }
  if (!std::ranges::equal(session->inputs(), reference.inputs(), fits)) {
    track.misfit = fmt("takes {}, not {}", describe(session->inputs()), describe(reference.inputs()));
    return nullptr;
  }
  return [&track, session, calls = calls_, precision = entry->precision](const Call& call) {
    if (call.index >= calls || !track.error.empty()) return;
    try {
      compare(*session, call, precision, track);
    } catch (const Error& error) {
      track.error = fmt("it fails to run: {}", error.what());
    }
  };
}

}  // namespace voxport
