// What a model is for, by its name.
#pragma once

#include "api/models.h"

namespace voxport {

// Whether it is for TextToSpeech, and not for SpeechToText. Downloads whatever it must, but converts nothing.
bool speaks(const ModelRequest& model, const RunOptions& options, Monitor& monitor);
bool speaks(const ModelSource& source);

}  // namespace voxport
