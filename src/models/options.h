// Each task's options together with those of its families, and the one check of them against a loaded model.
#pragma once

#include "models/tasks/recognizer.h"
#include "models/tasks/synthesizer.h"

namespace voxport {

const OptionTable<RecognitionOptions>& recognition_options();
const OptionTable<SynthesisOptions>& synthesis_options();

// These throw a usage error, which carries the option's name, for what is out of range or the model cannot honour.
void check_options(const RecognitionCapabilities& model, const RecognitionOptions& options);
void check_options(const Synthesizer& model, const SynthesisOptions& options);

}  // namespace voxport
