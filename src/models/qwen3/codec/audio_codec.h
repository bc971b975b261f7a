// The codec by itself, as the task of encoding audio.
#pragma once

#include "models/tasks/audio_codec.h"

namespace voxport::qwen3 {

std::unique_ptr<AudioCodec> load_audio_codec(const GraphSource& graphs);

}  // namespace voxport::qwen3
