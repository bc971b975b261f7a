// A bundle's manifest, and all that is read from its files before a runtime gets them.
#include "bundle/bundle.h"
#include "bundle/foreign.h"
#include "formats/examine.h"
#include "formats/openvino/openvino.h"
#include "fuzz/graphs.h"
#include "fuzz/targets.h"
#include "graph/ops.h"
#include "models/piper/files.h"
#include "support/support.h"

namespace voxport::fuzz {
namespace {

Files small_bundle(const Graph& graph, const Format& format, const std::vector<Precision>& precisions, bool tuned) {
  const TemporaryFolder folder;
  Monitor silent;
  Manifest manifest{.family = "wav2vec2", .format = std::string(format.name), .files = {"tokens.txt"}};
  for (const Precision precision : precisions) {
    manifest.graphs.push_back({.name = graph.name(),
                               .precision = precision,
                               .files = format.write(graph, folder.path(), {precision, {}, tuned}, silent),
                               .differences = {{"y", 0.5, 2, 30}},
                               .group_size = 16});
  }
  folder.write("tokens.txt", "a 0\n");
  manifest.write(folder.path());
  return read_folder(folder.path());
}

std::map<std::string, Files> bundle_seeds() {
  using enum Precision;
  const std::vector<Graph> graphs = small_graphs();
  Graph noisy = graphs[1];
  noisy.output("noise", uniform({2, 3}, 1));
  Graph wide("wide");
  wide.output("y", wide.input("x", DType::f32, {256}) + constant(random_tensor({256}, 1), "w1.bias"));

  std::map<std::string, Files> seeds;
  for (const std::string name : {"onnx", "openvino"}) {
    const Format& format = format_named(name);
    seeds[name + "-export"] = fresh_export(name, int8);
    seeds[name + "-precisions"] = small_bundle(graphs[0], format, {fp32, int8}, /*tuned=*/false);
    seeds[name + "-fp16"] = small_bundle(graphs[0], format, {fp16}, /*tuned=*/false);
    seeds[name + "-int4"] = small_bundle(graphs[0], format, {int4}, /*tuned=*/false);
    seeds[name + "-noise"] = small_bundle(noisy, format, {fp32}, /*tuned=*/false);
    seeds[name + "-state"] = small_bundle(graphs.back(), format, {fp32}, /*tuned=*/false);
    seeds[name + "-tuned"] = small_bundle(wide, format, {fp32}, /*tuned=*/true);
    (seeds[name + "-foreign"] = seeds[name + "-fp16"]).erase(std::string(kManifestName));
  }
  seeds["openvino-foreign"]["config.json"] = R"({"architectures": ["Wav2Vec2ForCTC"]})";
  seeds["format-1"] = read_folder(source_path("tests/fixtures/bundles/format-1"));
  seeds["piper"] = {{"voice.onnx", seeds["onnx-noise"].at("conv.onnx")}, {"voice.onnx.json", "{}"}};
  return seeds;
}

// Reads what the real engines and `verify` do, and runs nothing.
class ReadingEngine final : public Engine {
 public:
  explicit ReadingEngine(fs::path scratch) : scratch_(std::move(scratch)) {}

  std::unique_ptr<Session> load(const fs::path& file) const override {
    if (file.extension() == ".xml") repeatable_ir_bytes(file);
    std::vector<Value> weights;
    std::set<std::string> names;
    for (const StoredWeight& weight : examine_graph_file(file).weights) {
      weights.push_back(weight.values);
      names.insert(weight.values.name());
    }
    make_constants(weights);
    fs::remove_all(scratch_);
    fs::create_directory(scratch_);
    Monitor silent;
    tap_graph_file(file, names, scratch_, silent);
    return nullptr;
  }

  std::unique_ptr<Session> load_compressed(const fs::path& file, Precision precision) const override {
    compressed_ir_bytes(file, {.precision = precision});
    return nullptr;
  }

  std::unique_ptr<Session> load_bytes(std::string_view /*onnx*/) const override { return nullptr; }
  std::unique_ptr<Session> compile(const Graph& /*graph*/) const override { return nullptr; }

 private:
  fs::path scratch_;
};

void load_all(const Bundle& bundle) {
  bundle.mixes_rows();
  std::set<std::string> names;
  for (const GraphEntry& graph : bundle.manifest().graphs) names.insert(graph.name);
  for (const std::string& name : names) bundle.load(name);
  for (const std::string& name : bundle.manifest().files) bundle.file(name);
}

void try_bundle(const fs::path& folder, const fs::path& scratch) {
  const ReadingEngine engine(scratch);
  if (const std::optional<Manifest> published = describe_published(folder)) {
    piper::load_published_graph(Bundle(folder, *published, std::nullopt, engine).published_file(), engine);
    return;
  }
  require(is_bundle(folder), "it is no bundle");
  const Manifest manifest = describe_bundle(folder);
  const GraphEntry& first = manifest.graphs.at(0);
  load_all(Bundle(folder, manifest, std::nullopt, engine));
  if (manifest.graphs.size() > 1) load_all(Bundle(folder / first.files.at(0), std::nullopt, engine));
  if (manifest.format != kOpenVinoFormat || first.precision > Precision::fp16) return;
  for (const Precision precision : {Precision::fp16, Precision::int4}) {
    if (precision > first.precision) load_all(Bundle(folder, manifest, precision, engine));
  }
}

}  // namespace

Target bundle_target() { return {"bundle", bundle_seeds, try_bundle}; }

}  // namespace voxport::fuzz
