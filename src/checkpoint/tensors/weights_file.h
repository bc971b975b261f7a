// One file of weights, or an index and its shards, in whichever format its content shows.
#pragma once

#include "checkpoint/archive/file_set.h"
#include "checkpoint/archive/pickle.h"
#include "checkpoint/config/config.h"
#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

enum class FileFormat : uint8_t { safetensors, zip, legacy_torch, ctranslate2, ggml, archive, json, other };

FileFormat format_of(const Bytes& file);

struct WeightsFile {
  // Without the prefixes that training adds.
  StoredTensors tensors;
  // The files that hold them.
  std::vector<std::string> names;
  std::vector<std::shared_ptr<const Pickle>> pickles;
  Config settings;  // See OnnxWeights and TableFile.
  // They only modify another model.
  bool is_adapter = false;
};

// As in "model-00001-of-00002.safetensors".
bool is_shard_name(std::string_view name);
bool is_index_name(std::string_view name);
// As PEFT names an adapter's weights.
bool is_adapter_name(std::string_view name);

// A shard stands for the whole of which it is a part.
WeightsFile read_weights_file(const FileSet& files, const std::string& name);
// The names of the files that it would read, found from no more than an index.
std::set<std::string> weights_file_names(const FileSet& files, const std::string& name);

}  // namespace voxport
