#include "convert/verify/verify.h"

#include <algorithm>

#include "base/os/system.h"
#include "bundle/foreign.h"
#include "bundle/open.h"
#include "bundle/origins.h"
#include "bundle/tuned_cache.h"
#include "bundle/write.h"
#include "checkpoint/tensors/npz.h"
#include "convert/reference/origin.h"
#include "convert/verify/expected.h"
#include "convert/verify/table_check.h"
#include "convert/verify/variant_check.h"
#include "convert/verify/weight_checks.h"

namespace voxport {
namespace {

// Of each graph, for each sample. A model with random weights never stops by itself.
constexpr int kMostCalls = 256;
constexpr int kMostBriefCalls = 16;

// A bundle's own folder may be read-only, and the temporary one may be memory.
fs::path scratch_place() {
  fs::create_directories(voxport_cache_folder());
  return voxport_cache_folder();
}

std::vector<Precision> chosen_variants(const Manifest& manifest, const fs::path& path,
                                       std::optional<Precision> wanted) {
  std::vector<Precision> all = manifest.precisions();
  for (const GraphEntry& graph : manifest.graphs) {
    const bool is_named =
        fs::path(graph.files[0]).filename() == path.filename() && std::ranges::count(all, graph.precision) > 0;
    if (!wanted && is_named) wanted = graph.precision;
  }
  if (!wanted) return all;
  manifest.require_precision(*wanted);
  return {*wanted};
}

std::vector<Sample> chosen_samples(const Reference& reference, const Manifest& manifest, const VerifyOptions& options,
                                   Monitor& monitor) {
  const SampleKind& kind = reference.task_check().samples;
  std::vector<Sample> samples = kind.for_verifying(manifest.family, options.audio, options.texts, monitor);
  if (!samples.empty()) return samples;
  samples = kind.built_in(reference.scratch());
  // Other tools' graphs let padding leak into a row, and some take only one.
  if (manifest.layout.empty()) std::erase_if(samples, [](const Sample& sample) { return sample.rows() > 1; });
  return samples;
}

// There is nothing to compare it with.
Verification verify_published(const fs::path& folder, const Manifest& manifest, const Monitor& monitor) {
  const std::string& file = manifest.graphs.at(0).files.at(0);
  Verification verification{.name = fs::path(file).stem().string(), .manifest = manifest};
  for (const Finding& finding : unsound_weights(examine_graph_file(folder / file), nullptr, monitor))
    verification.fault({file, finding.place, finding.problem});
  verification.note({file, "", "it runs as it was published, so only its weights' soundness was checked"});
  return verification;
}

// If it does, its reference has fp32 weights but is not the makers' computation.
bool names_tuned_operators(const Layout& layout) {
  return std::ranges::any_of(layout.graphs, [](const Graph& graph) {
    return std::ranges::any_of(graph.values(), [](const Value& value) { return value.as<op::Foreign>() != nullptr; });
  });
}

void run_against(Reference& reference, const SourceModel& model, std::span<const Sample> samples,
                 const VerifyOptions& options, VariantCheck& check, Monitor& monitor) {
  GraphComparison comparison(check.bundle(), kMostCalls);
  const std::vector<Outcome> outcomes = with_context("cannot run the source's fp32 graphs", [&] {
    const std::string title = fmt("Comparing {}", name_of(check.result().precision));
    std::vector<Outcome> hooked = reference.run(samples, comparison.hooks(), title, monitor);
    if (!names_tuned_operators(reference.layout())) return hooked;
    Reference exact(model.family(), model.layout({.layout = std::string(kTunedLayout)}), check.bundle().engine(),
                    scratch_place(), options.engine.threads);
    return exact.run(samples, {}, "Running fp32", monitor);
  });
  check.check_outputs(comparison, reference, options.layers);
  check.score(reference, samples, outcomes, /*built_in=*/options.audio.empty() && options.texts.empty());
  if (options.max_drift) check.check_drift(*options.max_drift);
}

// Without a model, only what needs no source is checked.
void verify_graphs(const fs::path& folder, std::span<const Precision> precisions, const SourceModel* model,
                   const VerifyOptions& options, Verification& verification, Monitor& monitor) {
  const Manifest& manifest = verification.manifest;
  const StoredTensors arrays = options.expected.empty() ? StoredTensors() : read_npz(options.expected);
  const std::shared_ptr<Engine> engine = open_checking_engine(manifest.format, options.engine);
  std::optional<Reference> reference;
  std::vector<Sample> samples;
  for (const Precision precision : precisions) {
    VariantCheck check(folder, precision, *engine, verification, monitor);
    // First, so that a file which does not fit shows at once.
    if (!options.expected.empty())
      compare_with_expected(options.expected, arrays, check.bundle(), check.result(), verification);
    if (model == nullptr) {
      check.examine(nullptr);
      continue;
    }
    if (!reference) {
      reference.emplace(model->family(), layout_of(*model, check.bundle(), folder, precision), *engine, scratch_place(),
                        options.engine.threads);
      samples = chosen_samples(*reference, manifest, options, monitor);
    }
    check.examine(&reference->layout());
    check.compare_weights(*model, reference->layout(), reference->scratch());
    run_against(*reference, *model, samples, options, check, monitor);
  }
}

// The weights that a table holds run in the family's usual graphs, in fp32, and are held to the table's precision.
Verification run_table(const SourceModel& table, const SourceModel& source, Precision precision,
                       const VerifyOptions& options, Monitor& monitor) {
  const LayoutEntry& usual = source.family().layouts.at(0);
  const LayoutRequest request{.layout = std::string(usual.name), .model_name = "model"};
  const StagedFolder folder(scratch_place());
  Verification verification{.manifest =
                                write_bundle(table, table.layout(request), usual.name, format_named(usual.format),
                                             {WriteOptions()}, folder.path(), monitor)};
  for (GraphEntry& graph : verification.manifest.graphs) graph.precision = precision;
  const std::shared_ptr<Engine> engine = open_checking_engine(usual.format, options.engine);
  VariantCheck check(folder.path(), precision, *engine, verification, monitor);
  if (!options.expected.empty())
    compare_with_expected(options.expected, read_npz(options.expected), check.bundle(), check.result(), verification);
  Reference reference(source.family(), source.layout(request), *engine, scratch_place(), options.engine.threads);
  run_against(reference, source, chosen_samples(reference, verification.manifest, options, monitor), options, check,
              monitor);
  return verification;
}

void verify_table(const fs::path& folder, const GraphEntry& entry, const SourceModel& source,
                  const VerifyOptions& options, Verification& verification, Monitor& monitor) {
  const std::string& file = entry.files[0];
  const CheckedTable checked = check_table(source, source.layout({.layout = verification.manifest.layout}), folder,
                                           entry, verification, monitor);
  VariantResult variant{.precision = entry.precision, .graphs = {{entry.name, file, entry.precision}}};
  if (checked.model) {
    Verification run = run_table(*checked.model, source, entry.precision, options, monitor);
    for (const Finding& fault : run.faults) verification.fault({file, fault.place, fault.problem});
    for (const Finding& note : run.notes) verification.note({file, note.place, note.problem});
    variant = {.precision = entry.precision, .graphs = run.variants[0].graphs, .scores = run.variants[0].scores};
    for (GraphResult& graph : variant.graphs) graph.file = file;
    variant.bytes = fs::file_size(folder / file);
  }
  variant.graphs[0].weights_compared = checked.compared;
  verification.variants.push_back(std::move(variant));
}

Verification verify_bundle(const fs::path& path, const FindSource& find_source, const VerifyOptions& options,
                           Monitor& monitor) {
  const fs::path folder = bundle_folder(path);
  Manifest manifest = describe_bundle(folder);
  manifest.origin = recall_origin(manifest, monitor);
  Verification verification{.name = short_name({.path = folder}), .manifest = manifest.without_tables()};
  std::vector<GraphEntry> tables = tables_named_by(path, manifest);
  if (options.precision)
    std::erase_if(tables, [&](const GraphEntry& table) { return table.precision != options.precision; });
  const bool has_graphs = !is_table_bundle(path);
  const std::vector<Precision> precisions =
      has_graphs ? chosen_variants(verification.manifest, path, options.precision) : std::vector<Precision>();
  require(has_graphs || !tables.empty(), "it has no {} file", name_of(options.precision.value_or(Precision::fp32)));

  std::optional<SourceModel> model;
  if (const std::optional<ModelSource> source = find_source(manifest)) {
    model.emplace(open_origin(*source, manifest, monitor));
  } else {
    const std::string reason = manifest.origin.checkpoint.empty()
                                   ? "its checkpoint is not known on this machine"
                                   : fmt("its checkpoint, {}, is missing", manifest.origin.checkpoint);
    require(has_graphs && !options.expected.empty(), "{}; name the source with `against`", reason);
    verification.note({verification.name, "", reason + ", so it was compared only with the expected tensors"});
  }
  if (has_graphs) verify_graphs(folder, precisions, model ? &*model : nullptr, options, verification, monitor);
  verification.manifest = manifest;
  for (const GraphEntry& table : tables) {
    if (model) verify_table(folder, table, *model, options, verification, monitor);
  }
  return verification;
}

void record(const VariantResult& variant, Manifest& manifest) {
  for (const GraphResult& graph : variant.graphs) {
    require(!graph.outputs.empty(), "the loop never ran {}", graph.name);
    GraphEntry& entry =
        *std::ranges::find(manifest.graphs, graph.file, [](const GraphEntry& each) { return each.files[0]; });
    entry.differences.clear();
    for (const Comparison& output : graph.outputs)
      entry.differences.push_back({output.name, output.max_difference, output.largest_value, output.snr_db()});
    // A graph that stays fp32 serves several precisions.
    if (graph.precision != variant.precision) continue;
    entry.sample_text = variant.scores.sample_text;
    entry.word_differences = variant.scores.word_differences;
  }
}

}  // namespace

Verification verify_model(const ModelSource& model, const FindSource& find_source, const VerifyOptions& options,
                          Monitor& monitor) {
  return with_context(fmt("cannot verify {}", model.hub_id.empty() ? model.path.string() : model.hub_id), [&] {
    if (is_bundle(model.path) || is_table_bundle(model.path))
      return verify_bundle(model.path, find_source, options, monitor);
    const std::shared_ptr<Engine> engine = Engine::open(options.engine);
    const Precision precision = options.precision.value_or(engine->default_precision());
    std::optional<TunedBuild> tuned = tuned_build_or_none(model, precision, *engine, monitor, Reread::always);
    if (!tuned)
      return verify_published(bundle_folder(model.path), describe_published(model.path).value_or(Manifest()), monitor);
    StoredBuild& build = tuned->stored;
    VerifyOptions all_of_it = options;
    all_of_it.precision.reset();
    Verification verification =
        verify_bundle(build.folder(), [&](const Manifest&) { return model; }, all_of_it, monitor);
    verification.name = "the tuned build of " + short_name(model);
    if (!verification.passed() && std::move(build).discard())
      monitor.note("The tuned build is discarded, and will be made again when it is next needed.");
    return verification;
  });
}

void verify_briefly(const SourceModel& model, const Layout& layout, const fs::path& folder, Manifest& manifest,
                    int threads, Monitor& monitor) {
  Verification verification{.name = "the export", .manifest = manifest.without_tables()};
  for (GraphEntry& entry : manifest.graphs) {
    if (entry.table.empty()) continue;
    const Comparison weights = check_table(model, layout, folder, entry, verification, monitor).weights;
    verification.require_passed();
    entry.differences = {{weights.name, weights.max_difference, weights.largest_value, weights.snr_db()}};
  }
  if (layout.graphs.empty()) return;

  const std::shared_ptr<Engine> engine = open_checking_engine(manifest.format, {.threads = threads});
  Reference reference(model.family(), layout, *engine, folder, threads);
  const std::vector<Precision> precisions = verification.manifest.precisions();
  const TaskCheck& task = reference.task_check();
  const Sample sample = task.samples.built_in(reference.scratch()).at(0);
  for (const Precision precision : precisions) {
    VariantCheck check(folder, precision, *engine, verification, monitor);
    check.examine(&layout);
    verification.require_passed();
    GraphComparison comparison(check.bundle(), kMostBriefCalls);
    const Outcome brief = with_context("cannot run the fp32 graphs (`verify=false` skips that)",
                                       [&] { return reference.run_briefly(sample, comparison.hooks(), monitor); });
    check.check_outputs(comparison, reference, /*layers=*/false);
    verification.require_passed();
    if (const auto wanted = task.wanted_by_export != nullptr ? task.wanted_by_export(brief) : std::nullopt) {
      check.score(reference, {&sample, 1}, {&*wanted, 1}, /*built_in=*/true);
      verification.require_passed();
    }
    record(check.result(), manifest);
    monitor.progress("Checking", static_cast<double>(verification.variants.size()),
                     static_cast<double>(precisions.size()), Monitor::Unit::items);
  }
}

}  // namespace voxport
