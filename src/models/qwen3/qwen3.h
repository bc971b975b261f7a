// Qwen3-TTS at 12 Hz: Base, CustomVoice and VoiceDesign; and its codec, which is also published alone.
#pragma once

#include "models/family.h"

namespace voxport::qwen3 {

Family family();
Family codec_family();

}  // namespace voxport::qwen3
