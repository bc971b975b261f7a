// MMS keeps a few small layers and an output layer for each language, in adapter.LANGUAGE.safetensors or .bin beside
// the model. The path of such a file stands for its folder's model with those tensors in place.
#pragma once

#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

// As the file's name spells it; empty for any other path.
std::string adapter_language(const fs::path& path);
// The names that its file may have, the best first.
std::vector<std::string> language_adapter_names(std::string_view language);

struct AdapterLanguages {
  // Those that have a vocabulary. None unless the model takes such adapters.
  std::vector<std::string> all;
  // The one whose adapter the model's own weights hold.
  std::string built_in;
};
AdapterLanguages adapter_languages(const fs::path& folder);

// Throws unless it replaces all the model's tensors that belong to a language, and no others.
void apply_language_adapter(const StoredTensors& adapter, StoredTensors& model);

}  // namespace voxport
