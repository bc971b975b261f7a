#include "bundle/foreign_ir.h"

#include <algorithm>

#include "formats/openvino/openvino.h"
#include "models/registry.h"

namespace voxport {
namespace {

std::string architecture_in(const fs::path& file) {
  if (!fs::exists(file)) return {};
  const Config list = Config::parse_json(Bytes::map(file).view(), file.string())["architectures"];
  return list.is_list() && !list.items().empty() ? list.items()[0].text() : "";
}

}  // namespace

bool is_ir_graph(const fs::path& name, const std::set<fs::path>& names) {
  const std::string stem = name.stem().string();
  return name.extension() == ".xml" && !stem.ends_with("tokenizer") &&
         (stem.starts_with("openvino_") || names.contains(stem + ".bin"));
}

Manifest describe_foreign_ir(const fs::path& folder, const std::set<fs::path>& names) {
  const std::string architecture = architecture_in(folder / "config.json");
  Manifest manifest{.format = std::string(kOpenVinoFormat)};
  for (const fs::path& name : names) {
    const std::string stem = name.stem().string();
    if (name.extension() == ".bin" && names.contains(stem + ".xml") && is_ir_graph(stem + ".xml", names)) continue;
    if (!is_ir_graph(name, names)) {
      manifest.files.push_back(name.string());
      continue;
    }
    IrFacts facts = read_ir_facts(folder / name);
    const bool names_precision = stem.ends_with(fmt(".{}", name_of(facts.precision)));
    manifest.graphs.push_back(
        {names_precision ? name.stem().stem().string() : stem, facts.precision, {name.string(), stem + ".bin"}});
    facts.metadata.emplace("architecture", architecture);
    const Metadata metadata(std::move(facts.metadata));
    const auto family = std::ranges::find_if(families(), [&](const Family& each) { return each.is_export(metadata); });
    if (family != families().end()) manifest.family = family->name;
  }
  require(!manifest.family.empty(),
          "the OpenVINO files in {} are not in a layout that voxport runs; export the model from its checkpoint",
          folder);
  return manifest;
}

}  // namespace voxport
