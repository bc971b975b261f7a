#include "bundle/write.h"

#include <algorithm>
#include <numeric>

#include "base/files/output.h"
#include "base/files/text_file.h"
#include "base/version.h"
#include "checkpoint/language_adapter.h"

namespace voxport {
namespace {

// Not "LICENSE": a bundle may be written into a folder that has one of its own.
constexpr std::string_view kLicenseName = "MODEL_LICENSE.txt";

// A licence in some other encoding must still go with its weights.
std::string as_utf8(std::string_view bytes) {
  try {
    return decode_text(bytes);
  } catch (const Error&) {
    return repair_utf8(bytes);
  }
}

std::string license_text(const Manifest& manifest, const Checkpoint& checkpoint) {
  std::string text = fmt("These weights were converted from {} by {}.\nCredit: {}\nLicence: {}\n", manifest.source,
                         manifest.producer, manifest.credit, manifest.license);
  for (const std::string& name : checkpoint.file_names()) {
    const std::string stem = ascii_lower(fs::path(name).stem().string());
    const bool is_text = !ascii_lower(name).ends_with(".pdf");
    if (is_text && (stem == "license" || stem == "licence" || stem == "model_license" || stem == "notice")) {
      text += "\n" + as_utf8(checkpoint.file(name).view());
    }
  }
  return text;
}

// Smaller constants are not worth a file that the graphs cannot be moved without.
constexpr int64_t kSmallestSharedWeight = 1024;

// For each graph, the index of the first of those with which it shares weights, directly or through others.
std::vector<size_t> sharing_groups(const std::vector<Graph>& graphs) {
  std::vector<size_t> groups(graphs.size());
  std::iota(groups.begin(), groups.end(), 0);
  std::map<std::pair<Value, bool>, size_t> first_readers;
  for (size_t i = 0; i < graphs.size(); ++i) {
    for (const Value& value : graphs[i].values()) {
      if (!is_constant(value) || element_count(fixed_sizes(value.shape())) < kSmallestSharedWeight) continue;
      const size_t other = groups[first_readers.try_emplace({value, graphs[i].keeps_fp32()}, i).first->second];
      const size_t own = groups[i];
      std::ranges::replace(groups, std::max(own, other), std::min(own, other));
    }
  }
  return groups;
}

// Returns the names of each graph's files.
std::vector<std::vector<std::string>> write_group(const std::vector<Graph>& graphs, const Format& format,
                                                  const WriteOptions& options, const fs::path& folder,
                                                  Monitor& monitor) {
  if (graphs.size() > 1 && format.write_together != nullptr)
    return format.write_together(graphs, folder, options, monitor);
  std::vector<std::vector<std::string>> files;
  files.reserve(graphs.size());
  for (const Graph& graph : graphs) files.push_back(format.write(graph, folder, options, monitor));
  return files;
}

std::vector<GraphEntry> write_graphs(const std::vector<Graph>& graphs, const Format& format,
                                     const std::vector<WriteOptions>& variants, const FileNaming& naming,
                                     const fs::path& bundle, Monitor& monitor) {
  const fs::path folder = naming.folder.empty() ? bundle : bundle / naming.folder;
  fs::create_directories(folder);
  std::map<size_t, std::vector<Graph>> groups;
  const std::vector<size_t> group_of = sharing_groups(graphs);
  for (size_t i = 0; i < graphs.size(); ++i) groups[group_of[i]].push_back(graphs[i]);
  std::vector<GraphEntry> entries;
  for (const WriteOptions& variant : variants) {
    for (const auto& [first, group] : groups) {
      if (group[0].keeps_fp32() && &variant != &variants.front()) continue;
      WriteOptions options = variant;
      options.only_precision = variants.size() == 1;
      options.naming = naming;
      if (group[0].keeps_fp32()) options.precision = Precision::fp32;
      const std::vector<std::vector<std::string>> files = write_group(group, format, options, folder, monitor);
      for (size_t i = 0; i < group.size(); ++i) entries.push_back({group[i].name(), options.precision, files[i]});
    }
  }
  return entries;
}

std::vector<GraphEntry> write_tables(const TensorTable& table, const Format& of_bundle,
                                     std::vector<WriteOptions> variants, const fs::path& folder, Monitor& monitor) {
  const Format& format = format_named(table.format);
  // Beside graphs, the precisions are theirs.
  if (&format != &of_bundle) variants = {{.precision = format.usual}};
  std::vector<GraphEntry> entries;
  for (const WriteOptions& options : variants) {
    GraphEntry entry{.name = table.name,
                     .precision = options.precision,
                     .files = {format.write_table(table, folder, options, monitor)},
                     .table = std::string(format.name)};
    for (const auto& [suffix, content] : table.sidecars)
      write_file(folder / entry.files.emplace_back(entry.files[0] + suffix), content);
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

Manifest write_bundle(const SourceModel& model, const Layout& layout, std::string_view layout_name,
                      const Format& format, const std::vector<WriteOptions>& variants, const fs::path& folder,
                      Monitor& monitor) {
  const ModelFacts facts = model.facts();
  for (const std::string& warning : facts.warnings) monitor.note(warning);
  Manifest manifest{.producer = fmt("voxport {}", version()),
                    .family = std::string(model.family().name),
                    .format = std::string(format.name),
                    .layout = std::string(layout_name),
                    .source = model.source().hub_id.empty() ? short_name(model.source()) : hub_name(model.source()),
                    .revision = model.source().revision,
                    .source_language = adapter_language(model.source().path),
                    .source_digest = model.digest(),
                    .license = facts.license,
                    .credit = facts.credit};
  manifest.graphs = write_graphs(layout.graphs, format, variants, layout.naming, folder, monitor);
  for (GraphEntry& graph : manifest.graphs) {
    for (std::string& file : graph.files) file = fs::path(layout.naming.folder) / file;
    for (const auto& [suffix, content] : layout.sidecars)
      write_file(folder / graph.files.emplace_back(graph.files[0] + suffix), content);
  }
  if (layout.table) {
    std::ranges::move(write_tables(*layout.table, format, variants, folder, monitor),
                      std::back_inserter(manifest.graphs));
  }
  std::map<std::string, std::string> files = layout.files;
  if (format.companions != nullptr && variants.size() == 1) files.merge(format.companions(variants[0]));
  files.emplace(kLicenseName, license_text(manifest, model.checkpoint()));
  for (const auto& [name, content] : files) {
    write_file(folder / name, content);
    manifest.files.push_back(name);
  }
  return manifest;
}

}  // namespace voxport
