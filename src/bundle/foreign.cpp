#include "bundle/foreign.h"

#include <algorithm>
#include <set>

#include "checkpoint/model_files.h"
#include "formats/format.h"
#include "models/registry.h"

namespace voxport {
namespace {

using Names = std::set<fs::path>;

// In name order, without hidden ones such as the "._" twins that macOS leaves in archives.
Names file_names(const fs::path& folder) {
  Names names;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path name = entry.path().filename();
    if (entry.is_regular_file(unreadable) && !name.string().starts_with('.')) names.insert(name);
  }
  return names;
}

bool is_graph_in(const Format& format, const fs::path& name, const Names& names) {
  return format.foreign.is_graph != nullptr && format.foreign.is_graph(name, names);
}

// Null if the folder has no graphs.
const Format* format_of_folder(const Names& names) {
  const Format* found = nullptr;
  for (const Format& format : formats()) {
    if (std::ranges::any_of(names, [&](const fs::path& name) { return is_graph_in(format, name, names); }))
      found = &format;
  }
  return found;
}

// The file of the same stem whose weights `name` holds; empty if there is none.
fs::path owner_of_weights(const Format& format, const fs::path& name, const Names& names) {
  if (!name.has_extension() || name.extension() != format.foreign.weights_extension) return {};
  const fs::path owner = fs::path(name).replace_extension(format.extension);
  return names.contains(owner) ? owner : fs::path();
}

// Empty if no family recognizes it.
std::string_view family_of_export(const Metadata& metadata) {
  for (const Family& family : families()) {
    if (family.is_export != nullptr && family.is_export(metadata)) return family.name;
  }
  return {};
}

GraphEntry describe_foreign_graph(const fs::path& file, const Format& format) {
  const auto [name, precision] = format.foreign.identify(file);
  GraphEntry entry{name, precision, {file.filename().string()}};
  if (!format.foreign.weights_extension.empty())
    entry.files.push_back(file.filename().replace_extension(format.foreign.weights_extension).string());
  return entry;
}

std::string advice_for_unknown_graphs() {
  std::vector<std::string_view> ways = {"export the model from its checkpoint"};
  for (const Family& family : families()) {
    if (!family.published.advice.empty()) ways.push_back(family.published.advice);
  }
  return join(ways, ", or ");
}

// An export is laid out as its makers' own files are.
bool is_in_bundle(const fs::path& file) {
  const fs::path folder = fs::absolute(file).parent_path();
  return fs::exists(folder / kManifestName) &&
         std::ranges::count(Manifest::read(folder).all_files(), file.filename().string()) > 0;
}

std::optional<std::pair<const Family*, PublishedGraph>> find_published(const fs::path& path) {
  // A bundle's folder may have that layout several times, once for each precision.
  if (fs::is_directory(path) && fs::exists(path / kManifestName)) return std::nullopt;
  for (const Family& family : families()) {
    const std::optional<PublishedGraph> graph =
        family.published.find != nullptr ? family.published.find(path) : std::nullopt;
    if (graph && !is_in_bundle(graph->file)) return std::pair(&family, *graph);
  }
  return std::nullopt;
}

}  // namespace

bool holds_only_graphs(const fs::path& folder) {
  const Names names = file_names(folder);
  const Names weights = {".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".nemo"};
  const auto is_checkpoint = [&](const fs::path& name) {
    const auto owns = [&](const Format& each) { return !owner_of_weights(each, name, names).empty(); };
    return weights.contains(name.extension()) && !is_voice_archive_name(name.native()) &&
           std::ranges::none_of(formats(), owns);
  };
  return format_of_folder(names) != nullptr && std::ranges::none_of(names, is_checkpoint);
}

Manifest describe_foreign(const fs::path& folder) {
  const Names names = file_names(folder);
  const Format* format = format_of_folder(names);
  require(format != nullptr, "{} has no {}, and no graphs that run without one; export the model from its checkpoint",
          folder, kManifestName);
  Manifest manifest{.format = std::string(format->name)};
  for (const fs::path& name : names) {
    if (is_graph_in(*format, name, names)) {
      manifest.graphs.push_back(describe_foreign_graph(folder / name, *format));
      if (manifest.family.empty())
        manifest.family = family_of_export(Metadata(format->foreign.metadata(folder / name)));
    } else if (!is_graph_in(*format, owner_of_weights(*format, name, names), names)) {
      manifest.files.push_back(name.string());
    }
  }
  require(!manifest.family.empty(), "the {} files in {} have no metadata that names a known family; {}", format->title,
          folder, advice_for_unknown_graphs());
  return manifest;
}

bool is_published(const fs::path& path) { return find_published(path).has_value(); }

std::optional<Manifest> describe_published(const fs::path& path) {
  const auto found = find_published(path);
  if (!found || !found->first->published.runs_as_it_is) return std::nullopt;
  const PublishedGraph& graph = found->second;
  const Format& format = *find_format_of(graph.file);
  return Manifest{.family = std::string(found->first->name),
                  .format = std::string(format.name),
                  .license = graph.license,
                  .graphs = {describe_foreign_graph(graph.file, format)},
                  .files = graph.side_files,
                  .is_published = true};
}

}  // namespace voxport
