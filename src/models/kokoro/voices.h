// Kokoro's voices. Each is a table of styles, of which the number of phonemes picks one.
#pragma once

#include <map>

#include "checkpoint/checkpoint.h"

namespace voxport::kokoro {

constexpr int64_t kVoiceRows = 510;

// By name, each f32 [kVoiceRows, kStyleSize].
using Voices = std::map<std::string, Tensor>;

// From raw floats, NumPy's .npy or PyTorch's .pt.
Tensor read_voice(const Bytes& file);
// Those in its folder of voices, or in an archive of them.
Voices voices_of(const Checkpoint& checkpoint);

// All the floats in a row, as sherpa-onnx reads them; and back, as views.
std::string joined_voices(const Voices& voices);
Voices split_voices(const Bytes& joined, std::span<const std::string_view> names);

// `blend` is a name, or several with commas or plus signs between them. Each may have a weight: "af_heart:2" or
// "af_heart(2)". A voice that is not there, or a weight that is no positive number, is a usage error.
Tensor blend_voices(const Voices& voices, std::string_view blend);

}  // namespace voxport::kokoro
