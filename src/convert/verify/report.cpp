#include "convert/verify/report.h"

#include <algorithm>

#include "base/error.h"

namespace voxport {
namespace {

std::vector<std::string> row_of(const GraphResult& graph, const Comparison& output, std::string_view suffix) {
  const std::string name = output.name + std::string(suffix);
  if (!output.defect.empty()) return {graph.file, name, "-", "-", "-", "FAILED"};
  const std::optional<double> agreement = output.agreement();
  return {graph.file,
          name,
          fmt("{:.2g} of {:.3g}", output.max_difference, output.largest_value),
          output.noise == 0 ? "equal" : fmt("{:.1f} dB", output.snr_db()),
          agreement ? fmt("{:.1f}% of {}", 100 * *agreement, output.decisions) : "-",
          output.excess(graph.precision).empty() ? "ok" : "FAILED"};
}

// The caches of a deep decoder would fill the page, so only the worst of those that differ by a number is shown.
void add_outputs(const GraphResult& graph, Table& table) {
  const auto kind = [](const Comparison& output) {
    std::string name = output.name;
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return name;
  };
  const auto rank = [&](const Comparison& output) {
    return std::pair(output.excess(graph.precision).empty(), output.snr_db());
  };
  std::vector<std::vector<Comparison>> groups;
  for (const Comparison& output : graph.outputs) {
    auto group = std::ranges::find(groups, kind(output), [&](const auto& each) { return kind(each[0]); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(output);
  }
  for (const std::vector<Comparison>& group : groups) {
    const std::string suffix = group.size() == 1 ? "" : fmt(" (worst of {})", group.size());
    table.push_back(row_of(graph, std::ranges::min(group, {}, rank), suffix));
  }
}

}  // namespace

Table outputs_table(const VariantResult& variant) {
  Table table = {{"File", "Output", "Max difference", "Signal to noise", "Same decisions", ""}};
  for (const GraphResult& graph : variant.graphs) {
    add_outputs(graph, table);
    for (const Comparison& output : graph.expected) table.push_back(row_of(graph, output, " (expected)"));
    if (graph.outputs.empty() && graph.expected.empty()) table.push_back({graph.file, "-", "-", "-", "-", "not run"});
  }
  return table;
}

Table summary_table(const VariantResult& variant) {
  Table table;
  int64_t compared = 0;
  for (const GraphResult& graph : variant.graphs) compared += graph.weights_compared;
  if (compared > 0) table.push_back({"Weights", fmt("{} tensors compared with the source's", compared)});

  if (!variant.scores.summary.empty()) table.push_back(variant.scores.summary);
  std::string size = format_bytes(variant.bytes);
  if (variant.fp32_bytes > 0) {
    size += fmt(", {:.0f}% of the {} of fp32's weights",
                100 * static_cast<double>(variant.bytes) / static_cast<double>(variant.fp32_bytes),
                format_bytes(variant.fp32_bytes));
  }
  table.push_back({"Size", size});
  if (variant.compute_seconds > 0) {
    table.push_back({"Speed", fmt("{:.2f} times fp32's ({:.2f} s, and {:.2f} s)",
                                  variant.fp32_compute_seconds / variant.compute_seconds, variant.compute_seconds,
                                  variant.fp32_compute_seconds)});
  }
  return table;
}

}  // namespace voxport
