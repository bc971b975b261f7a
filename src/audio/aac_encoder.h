// AAC, which libsndfile lacks, through the ffmpeg program.
#pragma once

#include "audio/encoder.h"

namespace voxport {

std::unique_ptr<AudioEncoder> open_aac_encoder(int rate, ByteSink sink);

}  // namespace voxport
