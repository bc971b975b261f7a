// What the codec's graphs and their metadata are called, and the limit that its config and the model's share.
#pragma once

#include <cstdint>

namespace voxport::qwen3 {

constexpr const char* kCodecEncoderGraph = "tok_encoder";
constexpr const char* kCodecDecoderGraph = "tok_decoder";
constexpr const char* kLatentStreamGraph = "tok_decoder_latent";
constexpr const char* kWaveStreamGraph = "tok_decoder_wave";
constexpr const char* kSpeakerEncoderGraph = "speaker_encoder";

constexpr const char* kSampleRateKey = "sample_rate";
constexpr const char* kFrameSamplesKey = "frame_samples";
constexpr const char* kCodebookSizeKey = "codebook_size";
constexpr const char* kContextFramesKey = "context_frames";
constexpr const char* kFewestSamplesKey = "fewest_samples";

// Of the codes in a frame.
constexpr int64_t kMaxGroups = 256;

}  // namespace voxport::qwen3
