// AAC, which libsndfile lacks, through the ffmpeg program.
#pragma once

#include "audio/encode/encoder.h"

namespace voxport {

constexpr int kUsualAacKilobits = 64;

std::unique_ptr<AudioEncoder> open_aac_encoder(int rate, int kilobits, ByteSink sink);

}  // namespace voxport
