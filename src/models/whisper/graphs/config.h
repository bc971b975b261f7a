// What transformers' config says about a Whisper network.
#pragma once

#include "checkpoint/checkpoint.h"
#include "models/common/encoder_decoder.h"

namespace voxport::whisper {

constexpr int64_t kFftSize = 400;
constexpr int64_t kHopSamples = 160;
// The encoder halves the rate of the mel frames.
constexpr int64_t kPositionSamples = 2 * kHopSamples;

struct Settings {
  explicit Settings(const Checkpoint& checkpoint);

  int64_t mels;
  int64_t width;
  int64_t vocabulary;
  bool tied_output;
  Stack encoder;
  Stack decoder;
  // For each layer of the decoder, the heads of its cross-attention that follow the speech.
  std::vector<std::vector<int64_t>> alignment_heads;
};

}  // namespace voxport::whisper
