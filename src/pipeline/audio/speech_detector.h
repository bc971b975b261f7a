// Silero VAD over a stream: how likely each frame of a recording is to be speech.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/recurrent/silero.h"
#include "models/tasks/recognizer.h"
#include "pipeline/audio/hum_filter.h"

namespace voxport {

// 32 ms at the recognizers' rate.
constexpr size_t kSpeechFrameSamples = 512;
constexpr double kSpeechFrameSeconds = static_cast<double>(kSpeechFrameSamples) / kRecognizerSampleRate;
// The last may be incomplete.
constexpr size_t speech_frames_in(size_t samples) { return (samples + kSpeechFrameSamples - 1) / kSpeechFrameSamples; }
// A frame with at least this probability is speech.
constexpr float kSpeechThreshold = 0.5F;
// A clip may be cut where frames fall below this. In a breath between two clauses they often fall no lower than 0.6.
constexpr float kPauseThreshold = 0.8F;

// The makers' ONNX file, which the build embeds for its weights.
std::string_view silero_vad_model();

// The model misses whispers, and speech under hum or DC. So wherever it is not sure of speech, a second pass runs on
// the sound without hum and with a pitch added. Its probabilities are used while it keeps finding whole syllables.
// It works on the calling thread, and any number of detectors may work at once.
class SpeechDetector {
 public:
  // One probability for each of the recording's next frames. Only its last frame may be incomplete.
  std::vector<float> detect(std::span<const float> samples);

 private:
  using Frame = std::array<float, kSpeechFrameSamples>;
  using Window = std::array<float, kernels::Silero::kWindowSamples>;

  // The model's input and state for one version of the sound.
  struct Pass {
    // The model sees each frame with the end of the one before.
    static constexpr size_t kContextSamples = kernels::Silero::kWindowSamples - kSpeechFrameSamples;

    Window window_of(const Frame& frame);
    std::vector<float> run(std::span<const Window> windows);

    std::array<float, kContextSamples> context{};
    kernels::Silero::State state;
    float level = 0;
  };

  // The period of the added pitch: 125 Hz.
  static constexpr size_t kPitchSamples = 128;

  void add_pitch(Frame& frame);
  void run_second_pass(std::span<Frame> frames, std::span<float> probabilities);

  Pass plain_;
  Pass second_;
  HumFilter hum_filter_;
  std::array<float, kPitchSamples> echo_{};
  // These count frames.
  int sure_for_ = 0;  // Until the second pass runs again.
  int syllable_ = 0;  // For how long it has been confident.
  int trusted_for_ = 0;
};

}  // namespace voxport
