// Weights in every format, the archives around them, and settings.
#include <nlohmann/json.hpp>

#include "checkpoint/archive/zip.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/config/pickled_settings.h"
#include "checkpoint/tensors/npz.h"
#include "checkpoint/tensors/state_dict.h"
#include "formats/onnx/onnx.h"
#include "fuzz/graphs.h"
#include "fuzz/targets.h"
#include "support/support.h"

namespace voxport::fuzz {
namespace {

// A checksum of zero is not checked, so that changes reach what is inside.
std::string without_checksums(std::string zip) {
  for (size_t at = 0; (at = zip.find("PK\1\2", at)) != std::string::npos; ++at) zip.replace(at + 16, 4, 4, '\0');
  return zip;
}

std::map<std::string, Files> checkpoint_seeds() {
  const Files samples = read_folder(source_path("tests/fixtures/checkpoints"));
  std::map<std::string, Files> seeds;
  for (const auto& [path, content] : samples) {
    const fs::path file = path;
    const std::string name = file.filename().string();
    const bool is_weights = path.starts_with("weights/") || name.ends_with(".ckpt") || name == "funasr.pt" ||
                            name == "nested.pt" || name == "parts.pt";
    if (path.starts_with("weights/sharded")) {
      seeds[file.parent_path().filename().string()][name] = without_checksums(content);
    } else if (is_weights || !file.has_parent_path()) {
      seeds[name][name] = without_checksums(content);
    }
    // On its own a pickle can grow and shrink, which in a zip would break the offsets.
    if (const Bytes bytes(content); is_zip(bytes) && !path.starts_with("weights/") && name != "module.pt") {
      for (const auto& [entry, storage] : index_zip(bytes)) {
        if (entry.ends_with("data.pkl")) seeds[name + ".pkl"]["data.pkl"] = storage.read().view();
      }
    }
  }
  for (const char* name : {"sensevoice/checkpoint/config.yaml", "whisper/checkpoint/generation_config.json"}) {
    const std::string file = fs::path(name).filename().string();
    seeds[file][file] = Bytes::map(source_path("tests/fixtures") / name).view();
  }
  for (const Graph& graph : small_graphs()) seeds[graph.name() + ".onnx"]["model.onnx"] = onnx_bytes(graph);
  seeds["trainer"] = {{"configuration.json", R"({"file_path_metas": {"init_param": "/run/model.pt.ep2"}})"},
                      {"model.pt.ep1.500", ""},
                      {"model.pt.avg5", samples.at("weights/legacy-2.pt")},
                      {"adapter_model.safetensors", samples.at("training/adapter_model.safetensors")}};
  seeds["adapter"] = {{"adapter_config.json", R"({"peft_type": "LORA", "lora_alpha": 2, "alpha_pattern": {"a": 1}})"},
                      {"adapter_model.safetensors", samples.at("training/adapter_model.safetensors")},
                      {"base", without_checksums(samples.at("training/settings-2.ckpt"))}};
  return seeds;
}

void load(const StoredTensors& tensors) {
  for (const auto& [name, stored] : tensors) {
    if (!stored.foreign_type.empty() || element_count(stored.sizes) > 1'000'000) continue;
    const Tensor tensor = stored.load();
    if (tensor.sizes() != stored.sizes || tensor.dtype() != stored.dtype) throw std::logic_error(name + " changed");
    tensor.to(tensor.dtype() == DType::f32 ? DType::i32 : DType::f32);
  }
}

void walk(const Config& config) {
  if (config.is_object()) {
    for (const auto& entry : config.entries()) walk(entry.second);
  } else if (config.is_list()) {
    for (const Config& item : config.items()) walk(item);
  } else if (config.json().is_number()) {
    try {
      config.size();
    } catch (const Error&) {
      config.number();
    }
  }
}

bool is_settings(std::string_view name) { return name.ends_with(".json") || name.ends_with(".yaml"); }

// False for a kind of file that is read only as a part of a checkpoint.
bool read_alone(const fs::path& file) {
  if (file.extension() == ".npz") {
    load(read_npz(file));
  } else if (file.extension() == ".pkl") {
    const Pickle pickle(Bytes::map(file));
    walk(settings_in(pickle.root(), "pickle"));
    find_state_dict(pickle.root());
  } else if (is_settings(file.string())) {
    walk((file.extension() == ".json" ? Config::parse_json : Config::parse_yaml)(Bytes::map(file).view(), "settings"));
  } else {
    return false;
  }
  return true;
}

void try_checkpoint(const fs::path& folder, const fs::path& /*scratch*/) {
  const std::vector<fs::path> paths(fs::directory_iterator(folder), {});
  if (paths.size() == 1 && read_alone(paths[0])) return;
  Monitor silent;
  const Checkpoint checkpoint = fs::exists(folder / "base")
                                    ? Checkpoint::open(folder / "adapter_model.safetensors", folder / "base", silent)
                                    : Checkpoint::open(paths.size() == 1 ? paths[0] : folder, std::nullopt, silent);
  checkpoint.inert_globals();
  walk(checkpoint.inner_settings());
  load(checkpoint.tensors());
  for (const std::string& name : checkpoint.file_names()) {
    if (is_settings(name)) walk(checkpoint.config(name));
  }
}

}  // namespace

Target checkpoint_target() { return {"checkpoint", checkpoint_seeds, try_checkpoint}; }

}  // namespace voxport::fuzz
