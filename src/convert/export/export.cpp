#include "convert/export/export.h"

#include <algorithm>
#include <cmath>

#include "base/files/output.h"
#include "bundle/bundle.h"
#include "bundle/model_fingerprint.h"
#include "bundle/origins.h"
#include "bundle/write.h"
#include "convert/calibrate/calibrate.h"
#include "convert/export/destination.h"
#include "convert/export/resave.h"
#include "convert/reference/origin.h"
#include "convert/verify/verify.h"
#include "graph/quantize.h"
#include "models/tasks/recognizer.h"

namespace voxport {
namespace {

std::vector<WriteOptions> variants_of(const ExportOptions& options) {
  std::vector<WriteOptions> variants;
  for (const Precision precision : options.precisions) {
    if (std::ranges::count(variants, precision, &WriteOptions::precision) == 0)
      variants.push_back({.precision = precision, .opset = options.opset, .group_size = options.group_size});
  }
  if (variants.empty()) variants.push_back({.precision = format_named(options.format).usual, .opset = options.opset});
  return variants;
}

// With the precision and the group size that a budget or a plan implies.
ExportOptions completed(ExportOptions options) {
  if (!options.plan.empty()) {
    if (options.max_drift) fail_usage("`plan` replays what `max_drift` once chose; give only one of them");
    const Plan plan = Plan::read(options.plan);
    if (options.precisions.empty()) options.precisions = {plan.precision};
    if (!options.group_size) options.group_size = plan.group_size;
    if (options.precisions != std::vector{plan.precision} ||
        options.group_size.value_or(kDefaultGroupSize) != plan.group_size.value_or(kDefaultGroupSize)) {
      fail_usage("{} is a plan for {}, and sets the group size; leave out `precision` and `group_size`", options.plan,
                 name_of(plan.precision));
    }
  }
  if (!options.max_drift) {
    if (!options.calibration.empty()) fail_usage("`calibrate` needs a budget, such as `max_drift=1%`");
    return options;
  }
  if (options.precisions.empty()) options.precisions = {format_named(options.format).lowest()};
  if (options.precisions.size() > 1 || options.precisions[0] < Precision::int8)
    fail_usage("`max_drift` takes one precision to start from, int4 or int8");
  for (const fs::path& path : options.calibration) require(fs::exists(path), "`calibrate`: there is no {}", path);
  return options;
}

std::optional<Plan> plan_for(const SourceModel& model, const Layout& layout, const ExportOptions& options,
                             const fs::path& place, Monitor& monitor) {
  if (options.max_drift) {
    return calibrate(model, layout, format_named(options.format), variants_of(options)[0],
                     {*options.max_drift, options.calibration}, place, options.threads, monitor);
  }
  if (options.plan.empty()) return std::nullopt;
  Plan plan = Plan::read(options.plan);
  with_context(fmt("cannot follow {}", options.plan), [&] { plan.applied_to(layout); });
  if (plan.source_digest != model.digest())
    monitor.note(fmt("{} was measured on other weights, so its budget may not hold for these.", options.plan));
  return plan;
}

void record_recipe(const ExportOptions& options, const std::optional<Plan>& plan, const fs::path& folder,
                   Manifest& manifest) {
  const std::string name = plan ? fmt("plan.{}.json", name_of(plan->precision)) : "";
  if (plan) plan->write(folder / name);
  for (GraphEntry& graph : manifest.graphs) {
    if (graph.precision == Precision::int4) graph.group_size = options.group_size;
    if (plan && graph.precision == plan->precision) graph.plan = name;
  }
}

std::string fixed_shape_formats() {
  std::vector<std::string_view> names;
  for (const Format& format : formats()) {
    if (format.fixed_shapes) names.push_back(format.name);
  }
  return join(names);
}

std::optional<int64_t> window_of(const ExportOptions& options) {
  // Attention's scores grow with the square of the window: at the longest, they can take 2 GB.
  constexpr double kShortest = 1;
  constexpr double kLongest = 120;
  if (!options.window_seconds) return std::nullopt;
  if (!format_named(options.format).fixed_shapes) {
    fail_usage("`window` is for {}; leave it out, as {} takes audio of any length", fixed_shape_formats(),
               options.format);
  }
  const double seconds = *options.window_seconds;
  if (std::isnan(seconds) || seconds < kShortest || seconds > kLongest) {
    fail_usage("cannot make a window of {} s; choose from {} to {}", seconds, kShortest, kLongest);
  }
  return std::llround(seconds * kRecognizerSampleRate);
}

std::string choose_layout(const Family& family, const Format& format, std::string_view wanted) {
  std::vector<std::string_view> names;
  for (const LayoutEntry& layout : family.layouts) {
    if (layout.format != format.name) continue;
    if (wanted.empty() || layout.name == ascii_lower(wanted)) return std::string(layout.name);
    names.push_back(layout.name);
  }
  // Where no client dictates a layout, such a format gets the fastest.
  if (format.takes_any_layout) {
    if (wanted.empty() || ascii_lower(wanted) == kTunedLayout) return std::string(kTunedLayout);
    if (std::ranges::count(names, kTunedLayout) == 0) names.push_back(kTunedLayout);
  }
  if (names.empty())
    fail_usage("{} cannot be written as {}; use `to={}`", family.name, format.name, family.layouts.at(0).format);
  fail_usage("{} has no {} layout named '{}'; choose from: {}", family.name, format.name, wanted, join(names));
}

// Version 1 has no fingerprint, but a commit on the hub is as good.
bool have_same_source(const Manifest& earlier, const Manifest& written) {
  if (!earlier.source_fingerprint.empty()) return earlier.source_fingerprint == written.source_fingerprint;
  const auto commit_of = [](const Manifest& each) { return std::tie(each.revision, each.source_digest, each.origin); };
  return !earlier.revision.empty() && earlier.origin == Origin() && commit_of(earlier) == commit_of(written);
}

// Keeps the other precisions of an earlier export of the same files. Returns the files of that export which no longer
// belong: left there, they would pass for the new model's.
std::vector<std::string> merge_earlier_export(const fs::path& folder, Manifest& manifest) {
  Manifest earlier;
  try {
    earlier = Manifest::read(folder);
  } catch (const Error&) {
    return {};
  }
  const Manifest written = manifest;
  const std::vector<std::string> written_files = written.all_files();
  const auto is_untouched = [&](const std::string& name) {
    return std::ranges::count(written_files, name) == 0 && fs::exists(folder / name);
  };
  // With fixed shapes, the earlier graphs may be for another window.
  const bool compatible = have_same_source(earlier, written) && earlier.format == written.format &&
                          earlier.layout == written.layout && !format_named(written.format).fixed_shapes;
  for (const GraphEntry& graph : earlier.graphs) {
    const auto replaces = [&](const GraphEntry& each) {
      return each.name == graph.name && each.precision == graph.precision;
    };
    if (compatible && std::ranges::all_of(graph.files, is_untouched) &&
        std::ranges::count(written.graphs, graph.name, &GraphEntry::name) > 0 &&
        std::ranges::none_of(written.graphs, replaces)) {
      manifest.graphs.push_back(graph);
    }
  }
  const std::vector<std::string> current = manifest.all_files();
  std::vector<std::string> stale = earlier.all_files();
  std::erase_if(stale, [&](const std::string& name) { return std::ranges::count(current, name) > 0; });
  return stale;
}

void commit(StagedFolder& staged, const Destination& destination, Manifest manifest, Monitor& monitor) {
  const fs::path& folder = destination.folder();
  const std::vector<std::string> stale = merge_earlier_export(folder, manifest);
  destination.seal(staged.path(), manifest, stale, monitor);

  monitor.throw_if_cancelled();
  destination.merge_subfolders(staged.path(), manifest);
  staged.commit(kManifestName);
  remember_origin(manifest, monitor);
  if (const std::vector<std::string> removed = destination.remove(stale, manifest); !removed.empty())
    monitor.note(fmt("Removed what was left of the bundle that this one replaces: {}.", join(removed)));
}

Manifest export_bundle(const fs::path& path, const fs::path& folder, const ExportOptions& options, Monitor& monitor) {
  const Format& format = format_named(options.format);
  require(format.compressible() && describe_bundle(path).format == format.name,
          "{} is already converted; export from its checkpoint", path);
  if (options.max_drift || !options.plan.empty())
    fail_usage("`max_drift` and `plan` need the checkpoint, not a bundle");
  if (!options.layout.empty()) fail_usage("a bundle keeps its layout; export another from the checkpoint");
  std::error_code absent;
  if (fs::equivalent(folder, bundle_folder(path), absent))
    fail_usage("{} holds the bundle; choose another folder", folder);
  const Destination destination(folder, options.overwrite);
  destination.check(describe_bundle(path));
  StagedFolder staged(folder);
  Manifest manifest = with_context(fmt("cannot save {} again", path), [&] {
    return resave_bundle(path, options.precisions.empty() ? std::vector<WriteOptions>() : variants_of(options),
                         staged.path(), monitor);
  });
  commit(staged, destination, manifest, monitor);
  return manifest;
}

}  // namespace

void check_export_options(const ExportOptions& given) {
  const ExportOptions options = completed(given);
  if (options.group_size && std::ranges::count(options.precisions, Precision::int4) == 0)
    fail_usage("`group_size` is for `precision=int4`");
  const Format& format = format_named(options.format);
  for (const WriteOptions& variant : variants_of(options)) format.check(variant);
  if (format.one_precision && variants_of(options).size() > 1)
    fail_usage("{} takes one precision in a folder; export each into a folder of its own", format.title);
  if (format.holds_tables() && (options.max_drift || !options.plan.empty()))
    fail_usage("{} has one precision for all layers, so `max_drift` and `plan` cannot apply", format.title);
  window_of(options);
}

Manifest export_model(const ModelSource& source, const fs::path& folder, const ExportOptions& given, Monitor& monitor) {
  check_export_options(given);
  const ExportOptions options = completed(given);
  if (is_bundle(source.path)) return export_bundle(source.path, folder, options, monitor);
  const std::string fingerprint = model_fingerprint(source, monitor);
  const Checkpoint checkpoint = Checkpoint::open(source.path, source.base, monitor);
  const SourceModel model(source, checkpoint, open_vocoder(source, checkpoint, monitor));
  const Format& format = format_named(options.format);
  const std::string layout_name = choose_layout(model.family(), format, options.layout);
  const Layout layout =
      model.layout({.layout = layout_name, .format = std::string(format.name), .window = window_of(options)});

  const Destination destination(folder, options.overwrite);
  destination.check(model, layout);
  if (!layout.graphs.empty()) model.confirm(*Engine::open({.threads = options.threads}));
  StagedFolder staged(folder);
  const std::optional<Plan> plan = plan_for(model, layout, options, staged.path(), monitor);
  Manifest manifest = write_bundle(model, plan ? plan->applied_to(layout) : layout, layout_name, format,
                                   variants_of(options), staged.path(), monitor);
  manifest.source_fingerprint = model_fingerprint(model.whole_source(), monitor);
  require_unchanged(source, fingerprint, monitor);
  record_origin(source, manifest);
  record_recipe(options, plan, staged.path(), manifest);
  if (options.verify) verify_briefly(model, layout, staged.path(), manifest, options.threads, monitor);
  commit(staged, destination, manifest, monitor);
  for (const std::string& note : layout.notes) monitor.note(note);
  return manifest;
}

}  // namespace voxport
