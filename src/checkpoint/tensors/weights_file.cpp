#include "checkpoint/tensors/weights_file.h"

#include <algorithm>

#include "base/error.h"
#include "checkpoint/archive/failed_download.h"
#include "checkpoint/archive/inflate.h"
#include "checkpoint/archive/zip.h"
#include "checkpoint/tensors/ctranslate2_file.h"
#include "checkpoint/tensors/ggml_file.h"
#include "checkpoint/tensors/onnx_file.h"
#include "checkpoint/tensors/onnx_weights.h"
#include "checkpoint/tensors/safetensors.h"
#include "checkpoint/tensors/torch.h"

namespace voxport {
namespace {

[[noreturn]] void refuse_unknown(const Bytes& file) {
  const std::string_view start = file.view().substr(0, 60);
  require(!start.empty(), "the file is empty; download or copy it again");
  refuse_lfs_pointer(file);
  refuse_web_page(file);
  require(!start.starts_with("GGUF"),
          "it is a GGUF file, which is not supported; use the checkpoint that it was made from");
  require(start.find_first_not_of('\0') != std::string_view::npos,
          "it starts with zeros, as an unfinished download does; download or copy it again");
  const std::string_view line = start.substr(0, start.find_first_of("\r\n"));
  const bool is_text = std::ranges::all_of(line, [](char c) { return c >= ' ' && c <= '~'; });
  fail("it is not safetensors, a PyTorch checkpoint or a .nemo archive, or is truncated or corrupt{}",
       is_text && !line.empty() ? fmt("; it starts '{}'", line) : "");
}

TorchFile read_by_content(const Bytes& file, Config& settings) {
  const FileFormat format = format_of(file);
  if (format == FileFormat::ctranslate2 || format == FileFormat::ggml) {
    TableFile table = format == FileFormat::ggml ? read_ggml_file(file) : read_ctranslate2_file(file);
    settings = table.settings;
    return {std::move(table.tensors)};
  }
  if (format == FileFormat::safetensors) return {read_safetensors(file)};
  if (format == FileFormat::zip) return read_torch_zip(file);
  if (format == FileFormat::legacy_torch) return read_legacy_torch(file);
  refuse_unknown(file);
}

void add_file(WeightsFile& weights, const FileSet& files, const std::string& name) {
  const Bytes bytes = files.read(name);
  // Indexing touches pages all over the file; this releases them on return.
  const Bytes touched = bytes.transient();
  TorchFile file = with_context(files.label(name), [&] {
    // This format has no signature.
    if (!name.ends_with(kOnnxExtension)) return read_by_content(bytes, weights.settings);
    refuse_lfs_pointer(bytes);
    OnnxWeights graph = read_onnx_weights(bytes, name);
    weights.settings = graph.settings;
    return TorchFile{std::move(graph.tensors)};
  });
  label_errors(file.tensors, files.label(name));
  weights.tensors.merge(file.tensors);
  if (!file.tensors.empty()) {
    fail("{}: tensor {} is in another shard too", files.label(name), file.tensors.begin()->first);
  }
  weights.names.push_back(name);
  if (file.pickle) weights.pickles.push_back(std::move(file.pickle));
}

// The name of each tensor, and of its shard.
using WeightMap = std::map<std::string, std::string>;

WeightMap read_weight_map(const FileSet& files, const std::string& index) {
  const Bytes bytes = files.read(index);
  with_context(files.label(index), [&] {
    refuse_lfs_pointer(bytes);
    refuse_web_page(bytes);
  });
  const Config config = Config::parse_json(bytes.view(), files.label(index));
  require(config.has("weight_map"), "{} is JSON, not weights or an index of shards; it starts {}", files.label(index),
          replace_all(start_as_text(bytes).substr(0, 60), "\n", " "));
  WeightMap shards;
  for (const auto& [tensor, shard] : config["weight_map"].entries()) {
    const std::string& name = shards[tensor] = shard.text();
    if (!stays_inside(name) || name.find_first_of("/\\") != std::string::npos) {
      fail("{} is '{}'; expected the plain name of a file beside it", shard.where(), name);
    }
  }
  return shards;
}

std::set<std::string> shard_names(const WeightMap& shards) {
  std::set<std::string> names;
  for (const auto& [tensor, shard] : shards) names.insert(shard);
  return names;
}

void add_shards(WeightsFile& weights, const FileSet& files, const std::string& index) {
  const WeightMap shards = read_weight_map(files, index);
  for (const std::string& name : shard_names(shards)) {
    require(files.has(name), "{} lists the shard {}, which is missing; download it too", files.label(index), name);
    add_file(weights, files, name);
  }
  for (const auto& [tensor, shard] : shards) {
    if (!weights.tensors.contains(tensor)) {
      fail("{} puts tensor {} in {}, which lacks it; the files come from different saves", files.label(index), tensor,
           shard);
    }
  }
}

std::string index_of_shard(const FileSet& files, const std::string& shard) {
  const std::string stem = shard.substr(0, shard.find_first_of(".-"));
  for (const std::string& name : files.names()) {
    if (!is_index_name(name) || !name.starts_with(stem)) continue;
    for (const auto& entry : read_weight_map(files, name)) {
      if (entry.second == shard) return name;
    }
  }
  fail("{} is one shard of several, and the .index.json file that lists them is missing", files.label(shard));
}

std::optional<std::string> index_for(const FileSet& files, const std::string& name) {
  if (is_index_name(name) || format_of(files.read(name)) == FileFormat::json) return name;
  return is_shard_name(name) ? std::optional(index_of_shard(files, name)) : std::nullopt;
}

// torch.compile, FSDP and activation checkpointing wrap any module; DistributedDataParallel wraps the whole model,
// which a trainer may keep as `model`.
std::string without_prefixes(std::string_view name) {
  std::vector<std::string_view> kept;
  const std::vector<std::string_view> parts = split(name, '.');
  bool outermost = true;
  for (const std::string_view& part : parts) {
    const bool wraps = part == "_orig_mod" || part == "_fsdp_wrapped_module" || part == "_checkpoint_wrapped_module" ||
                       (outermost && part == "module");
    if (wraps && &part != &parts.back()) continue;
    outermost = outermost && part == "model";
    kept.push_back(part);
  }
  return join(kept, ".");
}

StoredTensors without_prefixes(StoredTensors tensors) {
  StoredTensors result;
  for (auto& [name, tensor] : tensors) {
    const auto [place, is_new] = result.emplace(without_prefixes(name), std::move(tensor));
    require(is_new, "it has tensor {} twice, with different prefixes", place->first);
  }
  return result;
}

// A whole model saved with its adapter still in it has the original weights under `base_layer`.
bool is_adapter(const std::string& file, const StoredTensors& tensors) {
  const auto count = [&](std::string_view part) {
    return std::ranges::count_if(tensors,
                                 [&](const auto& entry) { return entry.first.find(part) != std::string::npos; });
  };
  const auto lora = count("lora_");
  return is_adapter_name(file) ||
         (lora > 0 && count(".base_layer.") == 0 && std::max(lora, count("base_model.")) == std::ssize(tensors));
}

}  // namespace

FileFormat format_of(const Bytes& file) {
  // The length of its header may look like any other format's signature, so safetensors goes first.
  const bool has_header = file.size() > 8 && file.data()[8] == '{';
  if (has_header && file.read<uint32_t>(4) == 0 && !is_gzip(file)) return FileFormat::safetensors;
  if (is_zip(file)) return FileFormat::zip;
  if (is_ctranslate2_file(file)) return FileFormat::ctranslate2;
  if (file.view().starts_with(kGgmlSignature)) return FileFormat::ggml;
  if (is_legacy_torch(file)) return FileFormat::legacy_torch;
  if (is_tar(file) || (is_gzip(file) && !has_header)) return FileFormat::archive;
  if (start_as_text(file).starts_with('{')) return FileFormat::json;
  return has_header ? FileFormat::safetensors : FileFormat::other;
}

bool is_shard_name(std::string_view name) {
  std::string pattern(name);
  std::ranges::replace_if(pattern, [](char c) { return c >= '0' && c <= '9'; }, '0');
  return pattern.find("-00000-of-00000") != std::string::npos && name.find("-of-00001") == std::string_view::npos;
}

bool is_index_name(std::string_view name) {
  return name.ends_with(".json") && name.find(".index.") != std::string_view::npos;
}

bool is_adapter_name(std::string_view name) { return name.starts_with("adapter_model."); }

WeightsFile read_weights_file(const FileSet& files, const std::string& name) {
  WeightsFile weights;
  if (const std::optional<std::string> index = index_for(files, name)) {
    add_shards(weights, files, *index);
  } else {
    add_file(weights, files, name);
  }
  weights.tensors = with_context(files.label(name), [&] { return without_prefixes(std::move(weights.tensors)); });
  weights.is_adapter = is_adapter(name, weights.tensors);
  return weights;
}

std::set<std::string> weights_file_names(const FileSet& files, const std::string& name) {
  const std::optional<std::string> index = index_for(files, name);
  return index ? shard_names(read_weight_map(files, *index)) : std::set{name};
}

}  // namespace voxport
