// The x-vector that picks SpeechT5's voice: from a file, or by the name of a CMU ARCTIC speaker.
#pragma once

#include "models/tasks/synthesizer.h"

namespace voxport::speecht5 {

constexpr VoiceLibrary kArcticVoices{.data_set = "Matthijs/cmu-arctic-xvectors", .file = "spkrec-xvect.zip"};

// A NumPy file, or the bytes of `size` floats.
bool looks_like_x_vector(const fs::path& file, int64_t size);
std::vector<std::string> speaker_names();
// f32 [size], from the options' file or library.
Tensor read_voice(const SynthesisOptions& options, int64_t size);

}  // namespace voxport::speecht5
