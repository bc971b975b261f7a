// A PEFT adapter: low-rank changes to the weights of another model, and whole layers that replace its own.
#pragma once

#include <set>

#include "checkpoint/config/config.h"
#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

constexpr std::string_view kAdapterConfig = "adapter_config.json";

// In transformers' Whisper these are one matrix, which is saved under the first name. An adapter trains them apart.
constexpr std::string_view kTiedTokenTable = "model.decoder.embed_tokens.weight";
constexpr std::string_view kTiedOutputTable = "proj_out.weight";

// Throws unless `config` is that of LoRA, rsLoRA or DoRA, in a form that can be merged.
void check_adapter_config(const Config& config);

// Makes `tensors` those of the merged model, and returns the names of the ones that changed. Each is computed when it
// is loaded.
std::set<std::string, std::less<>> merge_adapter(const StoredTensors& adapter, const Config& config,
                                                 StoredTensors& tensors);

}  // namespace voxport
