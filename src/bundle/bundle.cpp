#include "bundle/bundle.h"

#include <algorithm>

#include "bundle/foreign.h"
#include "checkpoint/archive/failed_download.h"
#include "formats/format.h"
#include "models/registry.h"

namespace voxport {
namespace {

// A file, or a package. A folder with a manifest is a bundle, whatever it is called.
bool is_graph_file(const fs::path& path) {
  const Format* format = find_format_of(path);
  if (format == nullptr || !fs::is_directory(path)) return format != nullptr;
  return format->is_package && !fs::exists(path / kManifestName);
}

bool is_in_subfolder_of_bundle(const fs::path& file) {
  const fs::path folder = fs::absolute(file).lexically_normal().parent_path();
  if (fs::exists(folder / kManifestName) || !fs::exists(folder.parent_path() / kManifestName)) return false;
  return std::ranges::count(Manifest::read(folder.parent_path()).all_files(),
                            (folder.filename() / file.filename()).string()) > 0;
}

bool has_ending(std::string_view name, std::string_view ending) {
  if (!name.ends_with(ending)) return false;
  name.remove_suffix(ending.size());
  return name.empty() || name.ends_with('-') || name.ends_with('_');
}

std::optional<Precision> precision_named_by(const fs::path& path) {
  if (!is_graph_file(path)) return std::nullopt;
  for (const GraphEntry& graph : describe_bundle(path).graphs) {
    if (fs::path(graph.files[0]).filename() == path.filename()) return graph.precision;
  }
  fail("{} is not among the graphs of the bundle beside it; give it a folder of its own", path.filename());
}

// Of a graph's files, the one that ranks highest runs. int4 is less accurate, so it runs only if it is asked for or is
// all that there is.
auto preference(const GraphEntry& graph, std::optional<Precision> wanted) {
  return std::pair(graph.precision <= wanted.value_or(Precision::int8), graph.precision);
}

bool names_whole_bundle(const fs::path& path) {
  return path.filename() == kManifestName || bundle_folder(path) == path;
}

// The tables that run for `path`. What is wrong with a manifest shows when it is opened.
std::vector<GraphEntry> tables_to_run(const fs::path& path) try {
  if (is_graph_file(path)) return {};
  const fs::path folder = bundle_folder(path);
  if (!fs::exists(folder / kManifestName)) return {};
  const Manifest manifest = Manifest::read(folder);
  // A table beside graphs runs only if it is named.
  if (names_whole_bundle(path) && !format_named(manifest.format).holds_tables()) return {};
  return tables_named_by(path, manifest);
} catch (const std::runtime_error&) {
  return {};
}

bool holds_graphs(const fs::path& path) {
  if (is_graph_file(path)) return fs::exists(path);
  if (fs::is_directory(path)) return fs::exists(path / kManifestName) || holds_only_graphs(path);
  return path.filename() == kManifestName && fs::exists(path);
}

// Only a file's metadata tells for certain, and reading that touches pages all over the file.
bool may_sample_noise(std::string_view family) {
  return std::ranges::any_of(families(), [&](const Family& each) { return each.name == family && each.samples_noise; });
}

// One entry for each graph's name.
template <class IsBetter>
std::vector<GraphEntry> best_of_each(const Manifest& manifest, const IsBetter& is_better) {
  std::vector<GraphEntry> chosen;
  for (const GraphEntry& graph : manifest.graphs) {
    const auto known = std::ranges::find(chosen, graph.name, &GraphEntry::name);
    if (known == chosen.end()) {
      chosen.push_back(graph);
    } else if (is_better(graph, *known)) {
      *known = graph;
    }
  }
  return chosen;
}

}  // namespace

fs::path bundle_folder(const fs::path& path) {
  if (fs::is_directory(path) && !is_graph_file(path)) return path;
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  return is_in_subfolder_of_bundle(path) ? (folder / "..").lexically_normal() : folder;
}

bool is_bundle(const fs::path& path) { return holds_graphs(path) && !is_published(path) && !is_table_bundle(path); }

std::vector<GraphEntry> tables_named_by(const fs::path& path, const Manifest& manifest) {
  const bool is_whole = names_whole_bundle(path);
  std::vector<GraphEntry> tables = manifest.graphs;
  std::erase_if(tables, [&](const GraphEntry& entry) {
    return entry.table.empty() || (!is_whole && entry.files[0] != path.filename());
  });
  return tables;
}

bool is_table_bundle(const fs::path& path) { return !tables_to_run(path).empty(); }

fs::path most_exact_table(const fs::path& path) {
  const std::vector<GraphEntry> tables = tables_to_run(path);
  // A folder gives the model its name.
  if (tables.empty() || (tables.size() == 1 && path.filename() != kManifestName)) return path;
  return bundle_folder(path) / std::ranges::min(tables, {}, &GraphEntry::precision).files[0];
}

Manifest describe_bundle(const fs::path& path) {
  const fs::path folder = bundle_folder(path);
  return fs::exists(folder / kManifestName) ? Manifest::read(folder) : describe_foreign(folder);
}

std::vector<GraphEntry> graphs_to_compress(const Manifest& manifest, Precision precision) {
  const auto rank = [&](const GraphEntry& graph) { return std::pair(graph.precision != precision, graph.precision); };
  std::vector<GraphEntry> chosen =
      best_of_each(manifest, [&](const GraphEntry& a, const GraphEntry& b) { return rank(a) < rank(b); });
  for (const GraphEntry& graph : chosen) {
    require(graph.precision == precision || graph.precision <= std::min(precision, Precision::fp16),
            "{} holds {} weights, from which {} cannot be made; export the model from its checkpoint", graph.files[0],
            name_of(graph.precision), name_of(precision));
  }
  return chosen;
}

std::vector<GraphEntry> graphs_to_run(const fs::path& path, const Manifest& manifest,
                                      std::optional<Precision> precision) {
  if (!precision) precision = precision_named_by(path);
  if (precision && format_named(manifest.format).compressible()) return graphs_to_compress(manifest, *precision);
  return best_of_each(manifest, [&](const GraphEntry& a, const GraphEntry& b) {
    return preference(a, precision) > preference(b, precision);
  });
}

Bundle::Bundle(const fs::path& path, std::optional<Precision> precision, const Engine& engine)
    : Bundle(bundle_folder(path), describe_bundle(path), precision ? precision : precision_named_by(path), engine) {}

Bundle::Bundle(fs::path folder, const Manifest& manifest, std::optional<Precision> precision, const Engine& engine)
    : folder_(std::move(folder)), manifest_(manifest.without_tables()), precision_(precision), engine_(engine) {
  if (manifest_.is_published) {
    const Precision own = manifest_.graphs.at(0).precision;
    if (precision && precision != own && precision != Precision::fp32)
      fail_usage("it runs as it was published, at {}", name_of(own));
    return;
  }
  if (precision && format_named(manifest_.format).compressible()) {
    manifest_.graphs = graphs_to_compress(manifest_, *precision);
    compresses_ = std::ranges::count(manifest_.graphs, *precision, &GraphEntry::precision) == 0;
    return;
  }
  if (precision) manifest_.require_precision(*precision);
}

const GraphEntry* Bundle::find_graph(std::string_view ending) const {
  const GraphEntry* best = nullptr;
  const auto rank = [&](const GraphEntry& graph) {
    return std::pair(graph.name == ending, preference(graph, precision_));
  };
  for (const GraphEntry& graph : manifest_.graphs) {
    if (has_ending(graph.name, ending) && (best == nullptr || rank(graph) > rank(*best))) best = &graph;
  }
  return best;
}

std::unique_ptr<Session> Bundle::load(std::string_view ending) const {
  const GraphEntry* graph = find_graph(ending);
  require(graph != nullptr, "it has no graph named {}", ending);
  for (const std::string& name : graph->files) {
    require(fs::exists(folder_ / name), "{} is missing", name);
    // A runtime would only call a Git LFS pointer corrupt.
    if (fs::is_regular_file(folder_ / name)) map_model_file(folder_ / name);
  }
  const fs::path file = folder_ / graph->files[0];
  if (compresses_ && precision_) return engine_.load_compressed(file, *precision_);
  const Format& format = format_named(manifest_.format);
  const bool samples_noise = format.with_noise_input != nullptr && may_sample_noise(manifest_.family) &&
                             format.foreign.metadata(file).contains(kNormalNoiseKey);
  if (!samples_noise) return engine_.load(file);
  return with_context(fmt("cannot load {}", file),
                      [&] { return engine_.load_bytes(format.with_noise_input(Bytes::map(file).view())); });
}

fs::path Bundle::published_file() const {
  return manifest_.is_published ? folder_ / manifest_.graphs.at(0).files.at(0) : GraphSource::published_file();
}

bool Bundle::is_quantized() const {
  if (compresses_) return precision_ > Precision::fp16;
  return std::ranges::any_of(manifest_.graphs, [&](const GraphEntry& graph) {
    return graph.precision > Precision::fp16 && find_graph(graph.name) == &graph;
  });
}

bool Bundle::mixes_rows() const {
  return format_named(manifest_.format).quantizes_inputs && manifest_.layout != kTunedLayout && is_quantized();
}

bool Bundle::feels_padding() const {
  return mixes_rows() || (format_named(engine_.format()).engine_feels_padding && is_quantized());
}

const std::string* Bundle::find_file(std::string_view ending) const {
  const std::vector<std::string>& names = manifest_.files;
  auto found = std::ranges::find(names, ending);
  if (found == names.end())
    found = std::ranges::find_if(names, [&](const std::string& name) { return has_ending(name, ending); });
  return found == names.end() ? nullptr : &*found;
}

Bytes Bundle::file(std::string_view ending) const {
  const std::string* name = find_file(ending);
  require(name != nullptr, "{} is missing", ending);
  return map_model_file(folder_ / *name);
}

}  // namespace voxport
