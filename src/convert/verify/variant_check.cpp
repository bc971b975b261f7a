#include "convert/verify/variant_check.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/version.h"
#include "bundle/write.h"
#include "convert/reference/origin.h"
#include "convert/verify/layer_errors.h"
#include "convert/verify/metadata_checks.h"
#include "convert/verify/weight_checks.h"

namespace voxport {
namespace {

// A model that loses this share of the built-in sample's words is broken, at any precision.
constexpr double kMostLostWords = 0.5;

// A package is a folder.
uint64_t size_on_disk(const fs::path& path) {
  if (!fs::is_directory(path)) return fs::exists(path) ? fs::file_size(path) : 0;
  uint64_t bytes = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) bytes += size_on_disk(entry.path());
  return bytes;
}

// Graphs may share weights.
uint64_t fp32_bytes(const Layout& layout) {
  Graph all("all");
  for (const Graph& graph : layout.graphs) {
    for (const auto& [name, value] : graph.outputs()) all.output(name, value);
  }
  return fp32_bytes(all);
}

SampleResult compare_outcomes(const Sample& sample, const Outcome& found, const Outcome& wanted) {
  SampleResult result{sample.name, wanted.text, found.text, word_differences(wanted.text, found.text)};
  if (wanted.sample_rate == 0) return result;
  result.reference_seconds = static_cast<double>(wanted.audio.size()) / wanted.sample_rate;
  result.seconds = static_cast<double>(found.audio.size()) / found.sample_rate;
  Comparison sound;
  sound.add(Tensor::of(found.audio), Tensor::of(wanted.audio));
  if (sound.defect.empty()) result.snr_db = sound.snr_db();
  return result;
}

bool is_sound(std::span<const float> samples) {
  return std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }) &&
         std::ranges::any_of(samples, [](float sample) { return sample != 0; });
}

}  // namespace

bool has_built_in_words(std::string_view text) { return word_differences(kBuiltInWords, text).rate() < kMostLostWords; }

std::vector<Precision> variants_of(const Manifest& manifest) {
  std::set<Precision> precisions;
  std::set<std::string> without_fp32;
  for (const GraphEntry& graph : manifest.graphs) {
    precisions.insert(graph.precision);
    without_fp32.insert(graph.name);
  }
  for (const GraphEntry& graph : manifest.graphs) {
    if (graph.precision == Precision::fp32) without_fp32.erase(graph.name);
  }
  if (!without_fp32.empty()) precisions.erase(Precision::fp32);
  return {precisions.begin(), precisions.end()};
}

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
  const Manifest again =
      write_bundle(model, result().plan ? result().plan->applied_to(layout) : layout, manifest.layout,
                   format_named(manifest.format), {write_options()}, folder.path(), monitor_);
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

void VariantCheck::measure_layers(const Reference& reference, const Graph& graph, const Call& call,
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

void VariantCheck::blame(const GraphResult& graph) {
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

void VariantCheck::judge(const Lockstep& lockstep, const Reference& reference, bool layers) {
  bool any_fits = false;
  for (const Graph& graph : reference.layout().graphs) {
    GraphResult* found = result_for(graph);
    if (found == nullptr || !lockstep.tracks().contains(graph.name())) continue;
    const Lockstep::Track& track = lockstep.tracks().at(graph.name());
    any_fits |= track.misfit.empty();
    all_compared_ &= track.misfit.empty();
    if (!track.error.empty()) verification_.fault({found->file, "", track.error});
    if (!track.misfit.empty() && is_own()) verification_.fault({found->file, "", "it " + track.misfit});
    if (!track.misfit.empty() && !is_own())
      verification_.note({found->file, "", fmt("it {}, so only the whole model's result checks it", track.misfit)});
    found->outputs = track.outputs;
    const bool failed = std::ranges::any_of(
        track.outputs, [&](const Comparison& output) { return !output.excess(found->precision).empty(); });
    if (track.call && (failed || layers)) measure_layers(reference, graph, *track.call, *found);
    if (failed) blame(*found);
  }
  if (!any_fits && !is_own()) fail("the source is another model: {}", verification_.notes.back().text());
}

void VariantCheck::run_alone(const Reference& reference, std::span<const Sample> samples,
                             std::span<const Outcome> wanted) {
  if (wanted.empty()) return;
  const std::string task = fmt("Running {} alone", name_of(result().precision));
  try {
    const Loop loop(reference.family(), bundle_, reference.scratch());
    for (size_t i = 0; i < wanted.size(); ++i) {
      const Outcome found = loop.run(samples[i], monitor_);
      const bool should_sound = wanted[i].sample_rate == 0 || is_sound(wanted[i].audio);
      require(reference.listens() || !should_sound || is_sound(found.audio), "it gives silence or NaN for '{}'",
              samples[i].name);
      result().samples.push_back(compare_outcomes(samples[i], found, wanted[i]));
      result().compute_seconds += found.compute_seconds;
      result().fp32_compute_seconds += wanted[i].compute_seconds;
      monitor_.progress(task, static_cast<double>(i + 1), static_cast<double>(wanted.size()), Monitor::Unit::items);
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    verification_.fault(
        {std::string(name_of(result().precision)), "", fmt("the model fails to run: {}", error.what())});
  }
}

void VariantCheck::judge_outcomes(bool built_in, std::optional<double> max_drift) {
  const VariantResult& variant = result();
  const std::string name(name_of(variant.precision));
  if (max_drift && variant.drift() > *max_drift) {
    verification_.fault(
        {name, "", fmt("it drifts by {:.2f}%, and the budget is {:.4g}%", 100 * variant.drift(), 100 * *max_drift)});
  }
  if (variant.samples.empty()) return;
  const SampleResult& first = variant.samples[0];
  const bool understood = built_in && has_built_in_words(first.reference_text);
  const double allowed = variant.precision == Precision::fp32 ? 0 : kMostLostWords;
  if (understood && first.edits.rate() > allowed) {
    verification_.fault(
        {name, "", fmt(R"(it hears "{}" where the source hears "{}")", trim(first.text), trim(first.reference_text))});
  }
  if (understood && variant.drift() > kMostLostWords)
    verification_.fault({name, "", fmt("{:.0f}% of its words differ from fp32's", 100 * variant.drift())});
  if (all_compared_ || variant.precision != Precision::fp32) return;
  const bool same = verification_.speaks ? first.snr_db >= lowest_snr_db(Precision::fp16) : first.edits.errors() == 0;
  if (!same) verification_.fault({name, "", fmt("its result for '{}' is not the source's", first.name)});
}

}  // namespace voxport
