#include "bundle/write.h"

#include "base/output.h"
#include "base/version.h"

namespace voxport {
namespace {

// Not "LICENSE": a bundle may be written into a folder that has one of its own.
constexpr std::string_view kLicenseName = "MODEL_LICENSE.txt";

std::string license_text(const Manifest& manifest, const Checkpoint& checkpoint) {
  std::string text = fmt("These weights were converted from {} by {}.\nCredit: {}\nLicence: {}\n", manifest.source,
                         manifest.producer, manifest.credit, manifest.license);
  for (const std::string& name : checkpoint.file_names()) {
    const std::string stem = ascii_lower(fs::path(name).stem().string());
    const bool is_text = !ascii_lower(name).ends_with(".pdf");
    if (is_text && (stem == "license" || stem == "licence" || stem == "model_license" || stem == "notice")) {
      text += fmt("\n{}", checkpoint.file(name).view());
    }
  }
  return text;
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
                    .source = model.source().hub_id.empty() ? short_name(model.source()) : model.source().hub_id,
                    .revision = model.source().revision,
                    .source_digest = model.digest(),
                    .license = facts.license,
                    .credit = facts.credit};
  for (const WriteOptions& variant : variants) {
    for (const Graph& graph : layout.graphs) {
      if (graph.keeps_fp32() && &variant != &variants.front()) continue;
      WriteOptions options = variant;
      options.only_precision = variants.size() == 1;
      if (graph.keeps_fp32()) options.precision = Precision::fp32;
      manifest.graphs.push_back({graph.name(), options.precision, format.write(graph, folder, options, monitor)});
    }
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
