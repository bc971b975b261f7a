#include "formats/coreml/coreml.h"

#include "base/files/output.h"
#include "base/hash.h"
#include "checkpoint/archive/failed_download.h"
#include "checkpoint/config/config.h"
#include "formats/coreml/interpret.h"
#include "formats/coreml/translate.h"

namespace voxport {
namespace {

constexpr std::string_view kManifest = "Manifest.json";
// Below the package's Data folder.
constexpr std::string_view kAuthor = "com.apple.CoreML";
constexpr std::string_view kModel = "model.mlmodel";
constexpr std::string_view kWeights = "weights";

fs::path item_path(std::string_view name) { return fs::path("Data") / kAuthor / name; }
fs::path weight_path() { return item_path(kWeights) / "weight.bin"; }

// A UUID made from content, so that the same model gives the same manifest.
std::string identifier(std::string_view model, std::string_view item) {
  const std::string hex = Hasher().add(model).add(item).finish();
  return fmt("{}-{}-4{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 3), hex.substr(15, 3),
             hex.substr(18, 12));
}

std::string manifest_for(std::string_view model) {
  const auto entry = [&](std::string_view name, std::string_view description) {
    return fmt(R"(    "{0}": {{"author": "{1}", "description": "{2}", "name": "{3}", "path": "{1}/{3}"}})",
               identifier(model, name), kAuthor, description, name);
  };
  return fmt(R"({{
  "fileFormatVersion": "1.0.0",
  "itemInfoEntries": {{
{},
{}
  }},
  "rootModelIdentifier": "{}"
}}
)",
             entry(kModel, "CoreML Model Specification"), entry(kWeights, "CoreML Model Weights"),
             identifier(model, kModel));
}

void check_manifest(const fs::path& package) {
  const Config manifest = Config::parse_json(Bytes::map(package / kManifest).view(), std::string(kManifest));
  require(manifest["fileFormatVersion"].text() == "1.0.0", "{} is not 1.0.0", manifest["fileFormatVersion"].where());
  std::map<std::string, std::string> identifiers;
  for (const auto& [id, item] : manifest["itemInfoEntries"].entries()) {
    const std::string name = item["name"].text();
    const bool known = (name == kModel || name == kWeights) && item["author"].text() == kAuthor &&
                       item["path"].text() == fmt("{}/{}", kAuthor, name) && item["description"].is_text();
    require(known && identifiers.emplace(name, id).second, "{} does not describe the model or its weights",
            item.where());
  }
  require(identifiers.size() == 2, "{} does not list both the model and its weights", kManifest);
  require(manifest["rootModelIdentifier"].text() == identifiers.at(std::string(kModel)), "{} does not name {}",
          manifest["rootModelIdentifier"].where(), kModel);
}

void check_options(const WriteOptions& options) {
  if (options.opset) fail_usage("`opset` is for ONNX; leave it out, as a Core ML package is always for iOS 17");
}

std::vector<std::string> write(const Graph& graph, const fs::path& folder, const WriteOptions& options,
                               Monitor& monitor) {
  // Xcode names a package's Swift class after its file, so the name says the precision only where it must. A class
  // named `model` does not compile, as a local variable in Xcode's template hides it.
  const std::string base = graph.name() == "model" ? "speech_model" : graph.name();
  const std::string stem = options.only_precision ? base : file_stem(base, options.precision);
  const std::string name = stem + std::string(kPackageExtension);
  write_coreml(graph, folder / name, options.precision, monitor);
  return {name};
}

}  // namespace

Format coreml_format() {
  return {.name = "coreml",
          .title = "Core ML",
          .extension = kPackageExtension,
          .is_package = true,
          .python_loader = "coremltools.models.MLModel",
          // Blocks of 4 bits came with iOS 18.
          .precisions = {Precision::fp32, Precision::fp16, Precision::int8},
          .check_options = check_options,
          .write = write,
          .fixed_shapes = true,
          .read = read_coreml};
}

void write_coreml(const Graph& graph, const fs::path& package, Precision precision, Monitor& monitor) {
  coreml_format().check({precision});
  coreml::WeightWriter weights;
  const std::string model = with_context(fmt("cannot write {} for Core ML", graph.name()), [&] {
    return coreml::encode(coreml::translate(graph, precision, monitor), weights);
  });
  write_file(package / item_path(kModel), model);
  fs::create_directories(package / item_path(kWeights));
  weights.write(package / weight_path(), fmt("Writing {}", package.filename()), monitor);
  write_file(package / kManifest, manifest_for(model));
}

Graph read_coreml(const fs::path& package) {
  with_context(package.string(), [&] { check_manifest(package); });
  const fs::path weight_file = package / weight_path();
  const fs::path model_file = package / item_path(kModel);
  const Bytes weight_bytes = map_model_file(weight_file);
  const Bytes model_bytes = map_model_file(model_file);
  const auto weights = with_context(weight_file.string(), [&] { return coreml::WeightReader(weight_bytes); });
  return with_context(model_file.string(), [&] {
    return coreml::interpret(coreml::decode(model_bytes.view(), weights), package.stem().string());
  });
}

}  // namespace voxport
