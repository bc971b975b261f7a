// Silero VAD over a stream: how likely each frame of a recording is to be speech.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/silero.h"

namespace voxport {

// 32 ms at the recognizers' rate.
constexpr size_t kSpeechFrameSamples = 512;

// The makers' ONNX file, which the build embeds for its weights.
std::string_view silero_vad_model();

// It works on the calling thread, and any number of detectors may work at once.
class SpeechDetector {
 public:
  // One probability for each of the recording's next frames. Only its last frame may be incomplete.
  std::vector<float> detect(std::span<const float> samples);

 private:
  // The model sees each frame with the end of the one before.
  static constexpr size_t kContextSamples = kernels::Silero::kWindowSamples - kSpeechFrameSamples;

  float next_gain(std::span<const float> window);

  std::array<float, kContextSamples> context_{};
  kernels::Silero::State state_;
  float level_ = 0;
};

}  // namespace voxport
