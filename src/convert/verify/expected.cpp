#include "convert/verify/expected.h"

#include <algorithm>
#include <set>

namespace voxport {
namespace {

// By port; empty where there is no array.
std::vector<std::string> keys_for(const std::vector<Port>& ports, const std::string& graph,
                                  const StoredTensors& arrays) {
  std::vector<std::string> keys(ports.size());
  // Without the model's name too, as in "encoder" for "base-encoder".
  for (const std::string& prefix : {std::string(), graph.substr(graph.rfind('-') + 1) + "/", graph + "/"}) {
    for (size_t i = 0; i < ports.size(); ++i) {
      if (arrays.contains(prefix + ports[i].name)) keys[i] = prefix + ports[i].name;
    }
  }
  return keys;
}

std::string names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port& port : ports) names.push_back(names.size() < 8 ? port.name : "...");
  names.resize(std::min<size_t>(names.size(), 9));
  return join(names);
}

std::vector<Tensor> read_inputs(const Session& session, const std::vector<std::string>& keys,
                                const StoredTensors& arrays) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < keys.size(); ++i) {
    const Sizes& sizes = arrays.at(keys[i]).sizes;
    const Sizes& wanted = session.inputs()[i].sizes;
    if (!std::ranges::equal(sizes, wanted, [](int64_t size, int64_t port) { return port < 0 || size == port; })) {
      fail("{} has the shape {}, and the graph takes {}", keys[i], to_string(sizes),
           replace_all(to_string(wanted), "-1", "?"));
    }
    inputs.push_back(arrays.at(keys[i]).load());
  }
  return inputs;
}

// For each row of a batch, the share of it that is not padding; none if the graph takes no lengths.
std::vector<double> real_shares(const Session& session, const std::vector<Tensor>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = session.inputs()[i];
    if (is_float(port.dtype) || inputs[i].rank() != 1 || port.name.find("len") == std::string::npos) continue;
    const Tensor lengths = inputs[i].to(DType::f64);
    std::vector<double> shares(lengths.values<double>().begin(), lengths.values<double>().end());
    const double longest = shares.empty() ? 1 : std::max(std::ranges::max(shares), 1.0);
    for (double& share : shares) share = std::clamp(share / longest, 0.0, 1.0);
    return shares;
  }
  return {};
}

// Values past a row's length are undefined. Time is the axis after the batch that has no fixed size.
void add_without_padding(Comparison& comparison, const Port& port, const Tensor& found, const Tensor& wanted,
                         const std::vector<double>& shares) {
  if (wanted.rank() != 3 || port.sizes.size() != 3 || wanted.size(0) != std::ssize(shares))
    return comparison.add(found, wanted);
  const bool time_last = port.sizes[1] >= 0 && port.sizes[2] < 0;
  for (int64_t row = 0; row < wanted.size(0); ++row) {
    const auto real_frames = [&](const Tensor& batch) {
      const Tensor frames = time_last ? batch.row(row).transposed() : batch.row(row);
      return frames.rows(0, static_cast<int64_t>(shares[row] * static_cast<double>(frames.size(0))));
    };
    comparison.add(real_frames(found), real_frames(wanted));
  }
}

std::vector<Comparison> run_and_compare(const Session& session, const std::vector<std::string>& input_keys,
                                        const std::vector<std::string>& output_keys, const StoredTensors& arrays) {
  const std::vector<Tensor> inputs = read_inputs(session, input_keys, arrays);
  const std::vector<Tensor> outputs = session.run(inputs);
  std::vector<Comparison> comparisons;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (output_keys[i].empty()) continue;
    const StoredTensor& wanted = arrays.at(output_keys[i]);
    if (wanted.sizes != outputs[i].sizes()) {
      fail("{} has the shape {}, and for these inputs the graph gives {}", output_keys[i], to_string(wanted.sizes),
           to_string(outputs[i].sizes()));
    }
    const Port& port = session.outputs()[i];
    add_without_padding(comparisons.emplace_back(port.name), port, outputs[i], wanted.load(),
                        real_shares(session, inputs));
  }
  return comparisons;
}

}  // namespace

void compare_with_expected(const fs::path& file, const StoredTensors& arrays, const Bundle& bundle,
                           VariantResult& variant, Verification& verification) {
  std::set<std::string> unused;
  for (const auto& entry : arrays) unused.insert(entry.first);
  std::vector<std::string> signatures;
  for (GraphResult& graph : variant.graphs) {
    const std::unique_ptr<Session> session = bundle.load(graph.name);
    signatures.push_back(
        fmt("{} takes {} and gives {}", graph.name, names_of(session->inputs()), names_of(session->outputs())));
    const std::vector<std::string> inputs = keys_for(session->inputs(), graph.name, arrays);
    const std::vector<std::string> outputs = keys_for(session->outputs(), graph.name, arrays);
    if (std::ranges::count(inputs, "") > 0 || std::ranges::count(outputs, "") == std::ssize(outputs)) continue;
    graph.expected = with_context(fmt("{} does not fit {}", file, graph.file),
                                  [&] { return run_and_compare(*session, inputs, outputs, arrays); });
    for (const auto* keys : {&inputs, &outputs}) {
      for (const std::string& key : *keys) unused.erase(key);
    }
    for (const Comparison& output : graph.expected) {
      if (const std::string excess = output.excess(graph.precision); !excess.empty())
        verification.fault({graph.file, "the output " + output.name, fmt("{}, beside {}", excess, file.filename())});
    }
  }
  require(unused.size() < arrays.size(),
          "{} does not hold all the inputs and an output of any graph: its arrays are {}, and {}", file,
          arrays.empty() ? "none" : join(unused), join(signatures, "; "));
  if (!unused.empty())
    verification.note({file.filename().string(), "", fmt("these arrays were not used: {}", join(unused))});
}

}  // namespace voxport
