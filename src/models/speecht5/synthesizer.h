// SpeechT5 as the speaking pipeline sees it: text and a voice in, samples out.
#pragma once

#include "models/graph_source.h"
#include "models/synthesizer.h"

namespace voxport::speecht5 {

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs);

}  // namespace voxport::speecht5
