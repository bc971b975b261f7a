#include "convert/reference/origin.h"

#include <algorithm>
#include <set>

#include "bundle/model_fingerprint.h"
#include "bundle/open.h"
#include "convert/reference/graph_comparison.h"

namespace voxport {
namespace {

std::string place_of(const fs::path& path) { return fs::absolute(path).lexically_normal().string(); }

std::optional<int64_t> window_of(const Manifest& manifest, const fs::path& folder) {
  const Format& format = format_named(manifest.format);
  if (!format.fixed_shapes) return std::nullopt;
  for (const GraphEntry& entry : manifest.graphs) {
    try {
      const Graph graph = format.read(folder / entry.files[0]);
      const Value& first = graph.inputs().at(0);
      if (first.name() == "audio") return first.dim(-1).fixed();
    } catch (const std::exception&) {
      // The checks say what is wrong with it.
      continue;
    }
  }
  return std::nullopt;
}

bool has_graphs_of(const Bundle& bundle, const Layout& layout) {
  std::set<const GraphEntry*> entries;
  for (const Graph& graph : layout.graphs) entries.insert(counterpart(bundle, graph));
  return !entries.contains(nullptr) && entries.size() == layout.graphs.size();
}

}  // namespace

bool has_own_kernels(const Bundle& bundle) {
  return format_named(bundle.manifest().format).has_own_kernels && bundle.manifest().layout == kTunedLayout &&
         !bundle.engine().stock_operators_only();
}

void record_origin(const ModelSource& source, Manifest& manifest) {
  if (source.hub_id.empty()) manifest.origin.checkpoint = place_of(source.path);
  if (source.base) manifest.origin.base = place_of(*source.base);
  if (source.vocoder) manifest.origin.vocoder = place_of(*source.vocoder);
}

SourceModel open_origin(ModelSource source, const Manifest& manifest, Monitor& monitor) {
  require(!is_bundle(source.path), "{} is a bundle itself; `against` takes the checkpoint that it was made from",
          source.path);
  // Some runtimes' files are named after the model, whatever its checkpoint is called now.
  const std::string name = source.hub_id.empty() ? source.path.string() : source.hub_id;
  if (!manifest.source.empty()) source.hub_id = source.hub_folder = manifest.source;

  const Checkpoint checkpoint = Checkpoint::open(source.path, source.base, monitor);
  const std::string_view family = SourceModel(source, checkpoint).family().name;
  require(family == manifest.family, "{} is another model: its family is {}, and the bundle's is {}", name, family,
          manifest.family);
  if (!source.vocoder && fs::exists(manifest.origin.vocoder)) source.vocoder = manifest.origin.vocoder;
  SourceModel model(source, checkpoint, open_vocoder(source, checkpoint, monitor));
  require(manifest.source_digest.empty() || manifest.source_digest == model.digest(),
          "{} is another model: its weights{} are not those of {}, from which the bundle was made; name that one with "
          "`against`",
          name, model.family().usual_vocoder.empty() ? "" : " or its vocoder's", manifest.source);
  if (!manifest.source_fingerprint.empty() &&
      manifest.source_fingerprint != model_fingerprint(model.whole_source(), monitor)) {
    monitor.note(fmt("The files of {} are not exactly those from which the bundle was made.", name));
  }
  return model;
}

Layout layout_of(const SourceModel& model, const Bundle& bundle, const fs::path& folder, Precision precision) {
  const Manifest& manifest = bundle.manifest();
  std::vector<std::string_view> names;
  for (const LayoutEntry& layout : model.family().layouts) {
    if (layout.format == manifest.format && layout.name != kTunedLayout) names.push_back(layout.name);
  }
  if (!format_named(manifest.format).fixed_shapes) names.push_back(kTunedLayout);
  if (!manifest.layout.empty()) {
    require(std::ranges::count(names, manifest.layout) > 0, "{} has no {} layout named '{}' in this release",
            manifest.family, manifest.format, manifest.layout);
    return model.layout({.layout = manifest.layout,
                         .format = manifest.format,
                         .precision = has_own_kernels(bundle) ? precision : Precision::fp32,
                         .window = window_of(manifest, folder)});
  }
  for (const std::string_view name : names) {
    try {
      Layout layout = model.layout({.layout = std::string(name), .format = manifest.format});
      if (has_graphs_of(bundle, layout)) return layout;
    } catch (const Error&) {
      // Not every checkpoint of a family has every layout.
      continue;
    }
  }
  fail("the graphs in {} are not those of any layout of {} ({}); is it another model?", folder, model.source().path,
       join(names));
}

std::shared_ptr<Engine> open_checking_engine(std::string_view format, EngineOptions options) {
  choose_engine(format, options);
  options.caches_compiled = false;
  return Engine::open(options);
}

}  // namespace voxport
