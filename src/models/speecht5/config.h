// What transformers' configs say about a SpeechT5 network and its vocoder.
#pragma once

#include "checkpoint/checkpoint.h"
#include "models/common/encoder_decoder.h"
#include "nn/hifigan.h"

namespace voxport::speecht5 {

constexpr std::string_view kArchitecture = "SpeechT5ForTextToSpeech";
constexpr std::string_view kTokenizerFile = "spm_char.model";

struct Settings {
  // From config.json, which bundles have too.
  explicit Settings(const Config& config);

  int64_t width;
  int64_t vocabulary;
  int64_t pad_token;
  int64_t end_token;
  int64_t mels;
  int64_t step_frames;
  int64_t speaker_size;
  int64_t relative_range;
  float epsilon;
  Stack encoder;
  Stack decoder;
  int64_t prenet_layers;
  int64_t prenet_units;
  // The config calls it the rate of dropout, but transformers keeps units with this chance.
  double prenet_keep;
  int64_t postnet_layers;
  int64_t postnet_units;
  int64_t postnet_kernel;
};

struct VocoderSettings {
  // Throws unless the vocoder takes frames of `mels` bins, as far apart as `front_end` says.
  VocoderSettings(const Checkpoint& vocoder, int64_t mels, const Config& front_end);

  int64_t sample_rate;
  bool normalizes;
  HifiGanConfig generator;
};

}  // namespace voxport::speecht5
