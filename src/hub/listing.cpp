#include "hub/listing.h"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "hub/names.h"

namespace voxport {
namespace {

using Json = nlohmann::json;

// Well above the largest tokenizer; a text file beyond it is data.
constexpr uint64_t kLargestSmallFile = 100'000'000;
// Kokoro's have half a megabyte.
constexpr uint64_t kLargestVoice = 1'000'000;

// Patterns have spaces between them, and each has one '*' at most.
bool matches(std::string_view name, std::string_view patterns) {
  return std::ranges::any_of(split(patterns, ' '), [&](std::string_view pattern) {
    const size_t star = pattern.find('*');
    if (star == pattern.npos) return name == pattern;
    return name.size() + 1 >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
           name.ends_with(pattern.substr(star + 1));
  });
}

Listing select(const Listing& listing, std::string_view folder, std::string_view wanted, std::string_view except = "") {
  Listing selected;
  for (const HubFile& file : listing) {
    const fs::path path = file.path;
    const std::string name = ascii_lower(path.filename().string());
    if (path.parent_path() == folder && matches(name, wanted) && !matches(name, except)) selected.push_back(file);
  }
  return selected;
}

// Only files of one kind are copies of each other. Beside a .nemo, safetensors are a port to another toolkit, with
// other names; beside a checkpoint, graphs are an export for some other runtime, and a loose .pt is anything at all.
enum class Kind : uint8_t { archive, checkpoint, loose, graphs };

// In order of preference. A format's usual names come before its others, which are variants or copies where both exist.
struct WeightsForm {
  Kind kind;
  std::string_view weights;
  std::string_view companions;
};
constexpr WeightsForm kOnnx = {Kind::graphs, "*.onnx", "*.data *.onnx_data *.weights"};
constexpr WeightsForm kOpenVino = {Kind::graphs, "*.xml", "*.bin"};
constexpr auto kWeightsForms = std::to_array<WeightsForm>({
    {Kind::archive, "*.nemo"},
    {Kind::checkpoint, "model.safetensors"},
    {Kind::checkpoint, "model-0*.safetensors", "model.safetensors.index.json"},
    {Kind::checkpoint, "*.safetensors", "*.safetensors.index.json"},
    {Kind::checkpoint, "pytorch_model.bin"},
    {Kind::checkpoint, "pytorch_model-0*.bin", "pytorch_model.bin.index.json"},
    {Kind::checkpoint, "model.pt"},
    {Kind::checkpoint, "model.pt.best"},
    {Kind::checkpoint, "model.pt.avg*"},
    {Kind::checkpoint, "model.bin"},
    {Kind::checkpoint, "ggml-model.bin"},
    {Kind::loose, "*.pt *.pth *.ckpt pytorch_*.bin"},
    kOnnx,
    {Kind::graphs, "openvino_*.xml", "openvino_*.bin"},
});
constexpr std::string_view kTrainingState = "adapter* optimizer* scheduler* scaler* rng_state*";

template <class Parser>
auto parse_answer(std::string_view json, const Parser& parser) {
  try {
    return parser(Json::parse(json));
  } catch (const Json::exception&) {
    fail("the answer is not the hub's list of files; check HF_ENDPOINT, and any proxy or login page in between");
  }
}

// Keeps the hashes only if they are whole: the hub masks those of files that the caller may not read.
void add_file(Listing& listing, HubFile file) {
  if (!is_safe_relative_path(file.path)) return;
  const bool known = file.sha256.empty() ? is_commit(file.git_id) : is_hexadecimal(file.sha256, 64);
  listing.push_back(known ? std::move(file) : HubFile{.path = file.path});
}

}  // namespace

Listing small_files(const Listing& listing, std::string_view folder) {
  Listing files = select(listing, folder,
                         "*.json *.yaml *.yml *.txt *.model *.mvn *.vocab *.tiktoken readme* licen* notice* model_card "
                         "plda.npz xvec_transform.npz",
                         "*.index.json *.index.fp32.json trainer_state.json");
  std::erase_if(files, [](const HubFile& file) { return file.size > kLargestSmallFile; });
  for (const HubFile& voice : select(listing, (fs::path(folder) / kHubVoicesFolder).native(), "*.bin *.pt")) {
    if (voice.size <= kLargestVoice) files.push_back(voice);
  }
  return files;
}

std::vector<Listing> weights_choices(const Listing& listing, std::string_view folder) {
  std::vector<Listing> choices;
  std::optional<Kind> kind;
  const auto offer = [&](const WeightsForm& form) {
    if (kind.value_or(form.kind) != form.kind || select(listing, folder, form.weights, kTrainingState).empty()) return;
    kind = form.kind;
    choices.push_back(select(listing, folder, fmt("{} {}", form.weights, form.companions), kTrainingState));
  };
  if (!select(listing, folder, "voxport.json").empty()) {
    std::ranges::for_each(std::array{kOnnx, kOpenVino}, offer);
    const Listing below =
        select(listing, (fs::path(folder) / kHubGraphFolder).native(), fmt("{} {}", kOnnx.weights, kOnnx.companions));
    if (choices.empty() && !below.empty()) choices.push_back(below);
  }
  if (choices.empty()) std::ranges::for_each(kWeightsForms, offer);
  for (const std::string_view name : {"adapter_model.safetensors", "adapter_model.bin"}) {
    const Listing adapter = select(listing, folder, name);
    if (choices.empty() && !adapter.empty()) choices.push_back(adapter);
  }
  const Listing graph = select(listing, (fs::path(folder) / kHubGraphFolder).native(), "model.onnx");
  if (choices.empty() && !graph.empty()) choices.push_back(graph);
  return choices;
}

bool needs_config(const Listing& listing, std::string_view folder) {
  const std::vector<Listing> choices = weights_choices(listing, folder);
  // These have their settings, or their family's name, inside them.
  return !choices.empty() && select(choices[0], folder, "*.nemo *.ckpt *.onnx *.xml ggml-model.bin").empty();
}

bool is_weights_name(std::string_view name) {
  return std::ranges::any_of(kWeightsForms, [&](const WeightsForm& form) { return matches(name, form.weights); });
}

RevisionInfo parse_revision_info(std::string_view json) {
  return parse_answer(json, [](const Json& tree) {
    RevisionInfo info{.commit = tree.at("sha")};
    require(is_commit(info.commit), "the hub gave no valid commit for the revision");
    if (!tree.contains("siblings")) return info;
    for (const Json& file : tree.at("siblings")) add_file(info.paths, {.path = file.at("rfilename")});
    return info;
  });
}

TreePage parse_tree_page(std::string_view json) {
  return parse_answer(json, [](const Json& tree) {
    TreePage page;
    for (const Json& file : tree.get_ref<const Json::array_t&>()) {
      if (file.at("type") == "directory") page.folders.push_back(file.at("path"));
      if (file.at("type") != "file") continue;
      const bool large = file.contains("lfs") && file.at("lfs").is_object();
      add_file(page.files, {.path = file.at("path"),
                            .size = file.at("size"),
                            .git_id = file.value("oid", ""),
                            .sha256 = large ? file.at("lfs").value("oid", "?") : ""});
    }
    return page;
  });
}

std::optional<Listing> parse_cached_listing(std::string_view json) {
  try {
    const Json tree = Json::parse(json);
    if (tree.at("format_version") != 1) return std::nullopt;
    Listing listing;
    for (const auto& [path, file] : tree.at("files").items()) {
      add_file(listing, {.path = path,
                         .size = file.at("size"),
                         .git_id = file.at("blob_id"),
                         .sha256 = file.value("lfs_sha256", "")});
    }
    return listing;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string format_cached_listing(const Listing& listing) {
  Json files = Json::object();
  for (const HubFile& file : listing) {
    Json& entry = files[file.path] = {{"size", file.size}, {"blob_id", file.git_id}};
    if (file.sha256.empty()) continue;
    entry["lfs_sha256"] = file.sha256;
    entry["lfs_size"] = file.size;
  }
  return Json{{"format_version", 1}, {"files", std::move(files)}}.dump(1);
}

}  // namespace voxport
