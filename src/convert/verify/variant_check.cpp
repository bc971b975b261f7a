#include "convert/verify/variant_check.h"

#include <algorithm>
#include <set>

#include "base/os/file_status.h"
#include "base/version.h"
#include "bundle/write.h"
#include "convert/reference/origin.h"
#include "convert/verify/layer_errors.h"
#include "convert/verify/metadata_checks.h"
#include "convert/verify/weight_checks.h"

namespace voxport {
namespace {

// Graphs may share weights.
uint64_t fp32_bytes(const Layout& layout) {
  Graph all("all");
  for (const Graph& graph : layout.graphs) {
    for (const auto& [name, value] : graph.outputs()) all.output(name, value);
  }
  return fp32_bytes(all);
}

}  // namespace

VariantCheck::VariantCheck(const fs::path& folder, Precision precision, const Engine& engine,
                           Verification& verification, Monitor& monitor)
    : folder_(folder),
      engine_(engine),
      verification_(verification),
      monitor_(monitor),
      bundle_(folder, verification.manifest, precision, engine),
      index_(verification.variants.size()) {
  VariantResult& variant = verification.variants.emplace_back(precision);
  std::set<std::string> files;
  for (const GraphEntry& entry : bundle_.manifest().graphs) {
    if (bundle_.find_graph(entry.name) != &entry) continue;
    variant.graphs.push_back({entry.name, entry.files[0], entry.precision});
    files.insert(entry.files.begin(), entry.files.end());
    if (!entry.plan.empty() && !variant.plan) variant.plan = Plan::read(folder / entry.plan);
  }
  for (const std::string& file : files) variant.bytes += size_on_disk(folder / file);
}

GraphResult* VariantCheck::result_for(const Graph& graph) const {
  const GraphEntry* entry = counterpart(bundle_, graph);
  return entry == nullptr ? nullptr : &*std::ranges::find(result().graphs, entry->name, &GraphResult::name);
}

WriteOptions VariantCheck::write_options() const {
  WriteOptions options{.precision = result().precision, .tuned = has_own_kernels(bundle_)};
  if (options.precision == Precision::int4) options.group_size = engine_.group_size();
  for (const GraphEntry& entry : bundle_.manifest().graphs) {
    if (entry.precision == options.precision && entry.group_size) options.group_size = entry.group_size;
  }
  return options;
}

void VariantCheck::examine(const Layout* layout) {
  std::map<const GraphResult*, const Graph*> sources;
  if (layout != nullptr) {
    result().fp32_bytes = fp32_bytes(*layout);
    check_small_files(folder_, bundle_.manifest(), layout->files, is_own(), verification_);
    for (const Graph& graph : layout->graphs) {
      sources[result_for(graph)] = &graph;
      if (result_for(graph) == nullptr) verification_.fault({std::string(kManifestName), graph.name(), "is missing"});
    }
  }
  for (const GraphResult& graph : result().graphs) {
    const Graph* source = sources[&graph];
    try {
      const GraphFile file = examine_graph_file(folder_ / graph.file);
      for (const Finding& finding : unsound_weights(file, source, monitor_))
        verification_.fault({graph.file, finding.place, finding.problem});
      if (source != nullptr) check_metadata(graph.file, file.metadata, source->metadata(), is_own(), verification_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed) throw;
      verification_.fault({graph.file, "", error.what()});
    }
  }
}

void VariantCheck::compare_weights(const SourceModel& model, const Layout& layout, const fs::path& scratch) {
  const Manifest& manifest = bundle_.manifest();
  const StagedFolder folder(scratch);
  Layout graphs = result().plan ? result().plan->applied_to(layout) : layout;
  graphs.table.reset();
  const Manifest again = write_bundle(model, graphs, manifest.layout, format_named(manifest.format), {write_options()},
                                      folder.path(), monitor_);
  // One release makes the same bytes of the same input.
  const bool exact = manifest.producer == fmt("voxport {}", version());
  for (const Graph& graph : layout.graphs) {
    GraphResult* found = result_for(graph);
    if (found == nullptr) continue;
    const GraphEntry& entry = *std::ranges::find(again.graphs, graph.name(), &GraphEntry::name);
    const GraphFile wanted = examine_graph_file(folder.path() / entry.files[0]);
    WeightDifferences differences;
    try {
      differences =
          changed_weights(examine_graph_file(folder_ / found->file), wanted, found->precision, exact, graph, monitor_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed) throw;
      verification_.fault({found->file, "", error.what()});
    }
    found->weights_compared = differences.compared;
    for (Finding& finding : differences.findings) {
      finding.file = found->file;
      if (exact) {
        verification_.fault(finding);
      } else {
        suspects_.push_back(finding);
      }
    }
  }
}

void VariantCheck::measure_layers(const Reference& reference, const Graph& graph, const GraphCall& call,
                                  GraphResult& found) {
  WriteOptions options = write_options();
  options.precision = found.precision;
  try {
    found.layers = options.tuned && format_named(engine_.format()).has_own_kernels
                       ? errors_by_layer(reference, graph, call, options, engine_, monitor_)
                       : errors_by_layer(reference, graph, call, folder_ / found.file, engine_, monitor_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed) throw;
    verification_.note({found.file, "", fmt("its layers could not be measured: {}", error.what())});
  }
}

void VariantCheck::report_cause(const GraphResult& graph) {
  const auto fails = [&](const Comparison& each) { return !each.excess(graph.precision).empty(); };
  if (const auto first = std::ranges::find_if(graph.layers, fails); first != graph.layers.end()) {
    const std::string after = first == graph.layers.begin() ? "" : fmt(" (after {}, which is right)", first[-1].name);
    verification_.fault({graph.file, first->name,
                         fmt("is the first layer that diverges{}: it {}", after, first->excess(graph.precision))});
  }
  for (const Finding& suspect : suspects_) {
    if (suspect.file == graph.file) verification_.fault(suspect);
  }
  const Comparison& output = *std::ranges::find_if(graph.outputs, fails);
  verification_.fault({graph.file, "the output " + output.name, output.excess(graph.precision)});
}

void VariantCheck::check_outputs(const GraphComparison& comparison, const Reference& reference, bool layers) {
  bool any_fits = false;
  for (const Graph& graph : reference.layout().graphs) {
    GraphResult* found = result_for(graph);
    if (found == nullptr || !comparison.results().contains(graph.name())) continue;
    const GraphComparison::Result& compared = comparison.results().at(graph.name());
    any_fits |= compared.input_mismatch.empty();
    all_compared_ &= compared.input_mismatch.empty();
    if (!compared.error.empty()) verification_.fault({found->file, "", compared.error});
    if (!compared.input_mismatch.empty() && is_own())
      verification_.fault({found->file, "", "it " + compared.input_mismatch});
    if (!compared.input_mismatch.empty() && !is_own())
      verification_.note(
          {found->file, "", fmt("it {}, so only the whole model's result checks it", compared.input_mismatch)});
    found->outputs = compared.outputs;
    const bool failed = std::ranges::any_of(
        compared.outputs, [&](const Comparison& output) { return !output.excess(found->precision).empty(); });
    if (compared.call && (failed || layers)) measure_layers(reference, graph, *compared.call, *found);
    if (failed) report_cause(*found);
  }
  if (!any_fits && !is_own()) fail("the source is another model: {}", verification_.notes.back().text());
}

std::vector<Outcome> VariantCheck::run_whole(const Reference& reference, std::span<const Sample> samples) {
  const std::string name(name_of(result().precision));
  std::vector<Outcome> outcomes;
  try {
    const Exercise loop = reference.load_loop(bundle_);
    for (const Sample& sample : samples) {
      outcomes.push_back(run_timed(loop, sample, monitor_));
      monitor_.progress(fmt("Running {} alone", name), static_cast<double>(outcomes.size()),
                        static_cast<double>(samples.size()), Monitor::Unit::items);
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    verification_.fault({name, "", fmt("the model fails to run: {}", error.what())});
  }
  return outcomes;
}

void VariantCheck::score(const Reference& reference, std::span<const Sample> samples, std::span<const Outcome> wanted,
                         bool built_in) {
  if (!reference.is_whole()) return;
  const std::vector<Outcome> found = run_whole(reference, samples);
  if (found.empty()) return;
  VariantResult& variant = result();
  for (size_t i = 0; i < found.size(); ++i) {
    variant.compute_seconds += found[i].compute_seconds;
    variant.fp32_compute_seconds += wanted[i].compute_seconds;
  }
  variant.scores = reference.task_check().score({.samples = samples,
                                                 .wanted = wanted,
                                                 .found = found,
                                                 .precision = variant.precision,
                                                 .built_in = built_in,
                                                 .output_drift = variant.output_drift()});
  const std::string name(name_of(variant.precision));
  for (const std::string& problem : variant.scores.faults) verification_.fault({name, "", problem});
  // Nothing else checks a graph that takes other inputs than ours.
  if (!all_compared_ && variant.precision == Precision::fp32 && !variant.scores.first_is_same)
    verification_.fault({name, "", fmt("its result for '{}' is not the source's", samples[0].name)});
}

void VariantCheck::check_drift(double max_drift) {
  const double drift = result().drift();
  if (drift <= max_drift) return;
  verification_.fault({std::string(name_of(result().precision)), "",
                       fmt("it drifts by {:.2f}%, and the budget is {:.4g}%", 100 * drift, 100 * max_drift)});
}

}  // namespace voxport
