// The files that transformers saves for every model, in the places where its releases have put them.
#pragma once

#include <map>

#include "checkpoint/checkpoint.h"

namespace voxport {

bool has_model_type(const Checkpoint& checkpoint, std::string_view model_type);
// Absent if there is none.
Config feature_extractor_config(const Checkpoint& checkpoint);
// The ids of the tokens that were added to the tokenizer's own vocabulary.
std::map<std::string, int64_t> added_tokens(const Checkpoint& checkpoint);

}  // namespace voxport
