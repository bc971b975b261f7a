// SpeechT5 as the speaking pipeline sees it: text and a voice in, samples out.
#pragma once

#include "models/speecht5/generator.h"
#include "models/tasks/synthesizer.h"

namespace voxport::speecht5 {

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs);
// Throws a usage error for a synthesizer of another family.
const Generator& generator_of(const Synthesizer& synthesizer);

}  // namespace voxport::speecht5
