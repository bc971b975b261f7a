// Whisper in OpenAI's .pt files, CTranslate2's folders and whisper.cpp's files. The rest of the family knows only
// transformers' form, as which these are presented.
#pragma once

#include "checkpoint/checkpoint.h"

namespace voxport::whisper {

bool is_in_other_form(const Checkpoint& checkpoint);

// Any other checkpoint stays as it is. No weight is read.
Checkpoint in_transformers_form(const Checkpoint& checkpoint);

// A .pt file has no tokenizer: see Family::usual_base.
std::string model_with_its_tokenizer(const Checkpoint& checkpoint);

}  // namespace voxport::whisper
