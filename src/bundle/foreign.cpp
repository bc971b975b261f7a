#include "bundle/foreign.h"

#include <algorithm>
#include <set>

#include "formats/onnx/onnx.h"
#include "formats/openvino/openvino.h"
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

bool is_onnx_graph(const fs::path& name) { return name.extension() == ".onnx"; }

// A tokenizer is none, as it needs an extension of OpenVINO.
bool is_ir_graph(const fs::path& name, const Names& names) {
  const std::string stem = name.stem().string();
  return name.extension() == ".xml" && !stem.ends_with("tokenizer") &&
         (stem.starts_with("openvino_") || names.contains(stem + ".bin"));
}

bool has_ir(const Names& names) {
  return std::ranges::any_of(names, [&](const fs::path& name) { return is_ir_graph(name, names); });
}

// Keeps the first that is found.
void find_family(std::map<std::string, std::string> entries, Manifest& manifest) {
  const Metadata metadata(std::move(entries));
  for (const Family& family : families()) {
    if (manifest.family.empty() && family.is_export(metadata)) manifest.family = family.name;
  }
}

std::string architecture_in(const fs::path& file) {
  if (!fs::exists(file)) return {};
  const Config list = Config::parse_json(Bytes::map(file).view(), file.string())["architectures"];
  return list.is_list() && !list.items().empty() ? list.items()[0].text() : "";
}

Manifest describe_ir(const fs::path& folder, const Names& names) {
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
    find_family(std::move(facts.metadata), manifest);
  }
  require(!manifest.family.empty(),
          "the OpenVINO files in {} are not in a layout that voxport runs; export the model from its checkpoint",
          folder);
  return manifest;
}

Manifest describe_onnx(const fs::path& folder, const Names& names) {
  Manifest manifest{.format = "onnx"};
  for (const fs::path& name : names) {
    if (!is_onnx_graph(name)) {
      manifest.files.push_back(name.string());
      continue;
    }
    manifest.graphs.push_back(describe_onnx_file(name));
    if (manifest.family.empty()) find_family(read_onnx_metadata(folder / name), manifest);
  }
  require(!manifest.family.empty(),
          "the ONNX files in {} have no metadata that names a known family; export the model from its checkpoint, or "
          "for a Piper voice put NAME.onnx.json beside NAME.onnx",
          folder);
  return manifest;
}

}  // namespace

bool holds_only_graphs(const fs::path& folder) {
  const Names names = file_names(folder);
  const Names weights = {".safetensors", ".bin", ".pt", ".ckpt", ".nemo"};
  const auto is_checkpoint = [&](const fs::path& name) {
    return weights.contains(name.extension()) && !names.contains(fs::path(name).replace_extension(".xml"));
  };
  return (std::ranges::any_of(names, is_onnx_graph) || has_ir(names)) && std::ranges::none_of(names, is_checkpoint);
}

Manifest describe_foreign(const fs::path& folder) {
  const Names names = file_names(folder);
  return has_ir(names) ? describe_ir(folder, names) : describe_onnx(folder, names);
}

GraphEntry describe_onnx_file(const fs::path& file) {
  const fs::path stem = file.stem();
  const std::optional<Precision> precision =
      stem.has_extension() ? find_precision(stem.extension().string().substr(1)) : std::nullopt;
  return {(precision ? stem.stem() : stem).string(), precision.value_or(Precision::fp32), {file.filename().string()}};
}

}  // namespace voxport
