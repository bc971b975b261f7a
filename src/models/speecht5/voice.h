// The x-vector that picks SpeechT5's voice: from a file, or by the name of a CMU ARCTIC speaker.
#pragma once

#include "models/tasks/synthesizer.h"

namespace voxport::speecht5 {

constexpr VoiceLibrary kArcticVoices{.data_set = "Matthijs/cmu-arctic-xvectors", .file = "spkrec-xvect.zip"};

// Throws a usage error that lists the speakers. An empty name is the usual one.
void check_speaker_name(std::string_view name);
std::vector<std::string> speaker_names();
// f32 [size], from the options' file or library.
Tensor read_voice(const SynthesisOptions& options, int64_t size);

}  // namespace voxport::speecht5
