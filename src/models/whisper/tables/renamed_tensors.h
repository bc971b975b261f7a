// The tensors of Whisper in another form, under transformers' names and in its shapes.
#pragma once

#include "checkpoint/checkpoint.h"

namespace voxport::whisper {

enum class Form : uint8_t { transformers, openai, ggml, ctranslate2 };

// `transformers` also for what is no Whisper at all.
Form form_of(const Checkpoint& checkpoint);

// What Whisper has no place for keeps its name, to be refused with the other tensors that are left over.
StoredTensors renamed_tensors(const Checkpoint& checkpoint, Form form);

// How many of the scopes "<prefix>0", "<prefix>1"... there are; `separator` ends a scope's name.
int64_t count_layers(const StoredTensors& tensors, std::string_view prefix, char separator = '.');

}  // namespace voxport::whisper
