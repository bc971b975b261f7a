#include "bundle/manifest.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/bytes.h"
#include "base/files/output.h"
#include "base/os/system.h"
#include "checkpoint/config/config.h"
#include "formats/format.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

// A family has about ten, each at up to five precisions.
constexpr size_t kMaxGraphs = 1000;
constexpr size_t kMaxNameBytes = 255;

// Version 1 has "~" for the home folder.
std::string read_path(const Config& item) {
  const std::string path = item.text_or("");
  const std::optional<std::string> home = environment("HOME");
  return home && path.starts_with("~/") ? (fs::path(*home) / path.substr(2)).string() : path;
}

// A bundle names only its own entries, so that opening or replacing it touches nothing else.
bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameBytes && name != "." && name != ".." &&
         name.find_first_of(std::string("/\\\0", 3)) == std::string::npos;
}

std::string read_file_name(const Config& item) {
  std::string name = item.text();
  require(is_plain_name(name), "{}: '{}' is not a plain file name", item.where(), name);
  return name;
}

// A graph may also lie one folder down, unless that is a link.
std::vector<std::string> read_graph_files(const Config& list, const fs::path& bundle) {
  std::vector<std::string> names;
  for (const Config& item : list.items()) {
    const std::string name = item.text();
    const std::vector<std::string_view> parts = split(name, '/');
    const bool is_below = parts.size() == 2 && std::ranges::all_of(parts, is_plain_name);
    require(!is_below || !fs::is_symlink(bundle / parts[0]),
            "{}: '{}' lies behind a link; copy the folder in its place", item.where(), name);
    names.push_back(is_below ? name : read_file_name(item));
  }
  return names;
}

std::vector<std::string> read_file_names(const Config& list) {
  std::vector<std::string> names;
  for (const Config& item : list.items()) names.push_back(read_file_name(item));
  return names;
}

GraphEntry read_graph(const Config& graph, const fs::path& bundle) {
  const std::optional<Precision> precision = find_precision(graph["precision"].text());
  require(precision.has_value(), "{} is '{}', which this release does not know", graph["precision"].where(),
          graph["precision"].text());
  GraphEntry entry{graph["name"].text(), *precision, read_graph_files(graph["files"], bundle)};
  require(!entry.files.empty(), "{} is empty", graph["files"].where());
  if (graph["group_size"]) entry.group_size = graph["group_size"].size();
  if (graph["plan"]) entry.plan = read_file_name(graph["plan"]);
  entry.table = graph["table"].text_or("");
  entry.sample_text = graph["sample_text"].text_or("");
  if (graph["word_differences"]) entry.word_differences = graph["word_differences"].integer();
  if (!graph["differences"]) return entry;
  for (const Config& output : graph["differences"].items()) {
    // JSON has null for a number that is not finite.
    entry.differences.push_back({output["output"].text(), output["max_difference"].number_or(INFINITY),
                                 output["largest_value"].number_or(INFINITY)});
    if (output["snr_db"]) entry.differences.back().snr_db = output["snr_db"].number();
  }
  return entry;
}

Json to_json(const GraphEntry& graph) {
  Json json = {{"name", graph.name}, {"precision", name_of(graph.precision)}, {"files", graph.files}};
  if (!graph.table.empty()) json["table"] = graph.table;
  if (graph.group_size) json["group_size"] = *graph.group_size;
  if (!graph.plan.empty()) json["plan"] = graph.plan;
  json["verified"] = !graph.differences.empty();
  if (!graph.sample_text.empty()) json["sample_text"] = graph.sample_text;
  if (graph.word_differences) json["word_differences"] = *graph.word_differences;
  for (const auto& [output, difference, largest, snr_db] : graph.differences) {
    json["differences"].push_back({{"output", output}, {"max_difference", difference}, {"largest_value", largest}});
    if (snr_db) json["differences"].back()["snr_db"] = *snr_db;
  }
  return json;
}

}  // namespace

Manifest Manifest::without_tables() const {
  Manifest manifest = *this;
  std::erase_if(manifest.graphs, [](const GraphEntry& entry) { return !entry.table.empty(); });
  return manifest;
}

std::vector<std::string> Manifest::all_files() const {
  std::vector<std::string> names;
  for (const GraphEntry& graph : graphs) {
    names.insert(names.end(), graph.files.begin(), graph.files.end());
    if (!graph.plan.empty()) names.push_back(graph.plan);
  }
  names.insert(names.end(), files.begin(), files.end());
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

std::vector<Precision> Manifest::precisions() const {
  std::set<Precision> found;
  std::set<std::string_view> names;
  std::set<std::string_view> in_fp32;
  for (const GraphEntry& graph : graphs) {
    found.insert(graph.precision);
    names.insert(graph.name);
    if (graph.precision == Precision::fp32) in_fp32.insert(graph.name);
  }
  if (in_fp32 != names) found.erase(Precision::fp32);
  return {found.begin(), found.end()};
}

void Manifest::require_precision(Precision wanted) const {
  const std::vector<Precision> present = precisions();
  if (std::ranges::count(present, wanted) > 0) return;
  fail("it has no {} files, only {}; choose among those, or export it again", name_of(wanted), precision_list(present));
}

Manifest Manifest::read(const fs::path& folder) {
  const fs::path file = folder / kManifestName;
  const Config json = Config::parse_json(Bytes::map(file).view(), file.string());
  const int64_t version = json["format_version"].size();
  require(version <= kFormatVersion, "{} has format version {}, and this release reads up to {}; update voxport", file,
          version, kFormatVersion);
  Manifest manifest{.producer = json["producer"].text_or(""),
                    .family = json["family"].text(),
                    .format = json["format"].text(),
                    .layout = json["layout"].text(),
                    .source = json["source"].text_or(""),
                    .revision = json["revision"].text_or(""),
                    .source_language = json["source_language"].text_or(""),
                    .source_digest = json["source_digest"].text_or(""),
                    .source_fingerprint = json["source_fingerprint"].text_or(""),
                    .license = json["license"].text_or(""),
                    .credit = json["credit"].text_or(""),
                    .files = read_file_names(json["files"])};
  if (version == 1)
    manifest.origin = {read_path(json["source_path"]), read_path(json["base_path"]), read_path(json["vocoder_path"])};
  require(find_format(manifest.format) != nullptr, "{} is '{}', which this release does not know",
          json["format"].where(), manifest.format);
  const std::vector<Config> graphs = json["graphs"].items();
  require(!graphs.empty(), "{} is empty", json["graphs"].where());
  require(graphs.size() <= kMaxGraphs, "{} has more entries than the limit of {}", json["graphs"].where(), kMaxGraphs);
  for (const Config& graph : graphs) manifest.graphs.push_back(read_graph(graph, folder));
  std::vector<std::string> names = manifest.all_files();
  names.emplace_back(kManifestName);
  for (const std::string& name : names) {
    if (const Config checksum = json["checksums"][name]) manifest.checksums[name] = checksum.text();
  }
  return manifest;
}

void Manifest::write(const fs::path& folder) const {
  Json json = {{"format_version", kFormatVersion},
               {"producer", producer},
               {"family", family},
               {"format", format},
               {"layout", layout},
               {"source", source},
               {"revision", revision},
               {"source_digest", source_digest},
               {"source_fingerprint", source_fingerprint},
               {"license", license},
               {"credit", credit},
               {"graphs", Json::array()},
               {"files", files}};
  for (const GraphEntry& graph : graphs) json["graphs"].push_back(to_json(graph));
  if (!source_language.empty()) json["source_language"] = source_language;
  if (!checksums.empty()) json["checksums"] = checksums;
  write_file(folder / kManifestName, json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n");
}

}  // namespace voxport
