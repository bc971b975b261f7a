// AAC, which libsndfile lacks, through the ffmpeg program.
#pragma once

#include "audio/encode/encoder.h"

namespace voxport {

std::unique_ptr<AudioEncoder> open_aac_encoder(int rate, ByteSink sink);

}  // namespace voxport
