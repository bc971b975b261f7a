// Silero VAD over a stream: how likely each frame of a recording is to be speech.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace voxport {

// 32 ms at the recognizers' rate.
constexpr size_t kSpeechFrameSamples = 512;

// The makers' ONNX file, which the build embeds.
std::string_view silero_vad_model();

class SpeechDetector {
 public:
  // `model` is silero_vad_model(), loaded; it must outlive this.
  explicit SpeechDetector(const Session& model);

  // One probability for each of the recording's next frames. Only its last frame may be incomplete.
  std::vector<float> detect(std::span<const float> samples);

 private:
  // The model sees each frame with the end of the one before.
  static constexpr size_t kContextSamples = 64;

  float next_gain(std::span<const float> window);

  const Session* model_;
  std::vector<float> context_;
  Tensor hidden_;
  Tensor cell_;
  float level_ = 0;
};

}  // namespace voxport
