#include "pipeline/audio/speech_detector.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "checkpoint/tensors/onnx_file.h"

namespace voxport {
namespace {

using kernels::Silero;

class SileroWeights {
 public:
  SileroWeights() {
    for (const OnnxFile::Initializer& stored : OnnxFile::read(Bytes(std::string(silero_vad_model()))).initializers) {
      if (stored.dtype != DType::f32) continue;
      // A copy, which is aligned for the kernel.
      const Tensor view = Tensor::view(DType::f32, stored.sizes, stored.bytes);
      tensors_[stored.name] = Tensor::of<float>(view.values<float>(), stored.sizes);
    }
    constexpr int64_t kGates = 4 * Silero::kWidth;
    // The basis is a Fourier transform's times the taper, so its row for the lowest frequency is the taper itself.
    network_.taper = floats("stft.forward_basis_buffer", {2 * Silero::kChannels[0], 1, Silero::kFourierSize});
    for (size_t i = 0; i < network_.encoder.size(); ++i) {
      const int64_t outputs = Silero::kChannels[i + 1];
      network_.encoder[i] = {floats(fmt("encoder.{}.weight", i), {outputs, Silero::kChannels[i], Silero::kTaps}),
                             floats(fmt("encoder.{}.bias", i), {outputs})};
    }
    const float* biases = floats("onnx::LSTM_211", {1, 2 * kGates});
    recurrence_ = tensor("onnx::LSTM_210", {1, kGates, Silero::kWidth}).transposed();
    network_.gates = {floats("onnx::LSTM_209", {1, kGates, Silero::kWidth}), biases};
    network_.recurrence = {recurrence_.values<float>().data(), biases + kGates};
    network_.head = {floats("output.weight", {1, Silero::kWidth, 1}), floats("output.bias", {1})};
  }

  const Silero& network() const { return network_; }

 private:
  const Tensor& tensor(const std::string& name, const Sizes& sizes) const {
    require(tensors_.contains(name) && tensors_.at(name).sizes() == sizes,
            "the speech detector in this build has no {} of {}; build it with the release of silero-vad that "
            "tools/requirements names",
            name, to_string(sizes));
    return tensors_.at(name);
  }

  const float* floats(const std::string& name, const Sizes& sizes) const {
    return tensor(name, sizes).values<float>().data();
  }

  std::map<std::string, Tensor> tensors_;
  Tensor recurrence_;
  Silero network_{};
};

// Several running maxima, so that the loop is not one long chain of dependent operations.
float peak_of(std::span<const float> window) {
  constexpr size_t kRuns = 16;
  static_assert(Silero::kWindowSamples % kRuns == 0);
  std::array<float, kRuns> peaks{};
  for (size_t first = 0; first < window.size(); first += kRuns) {
    for (size_t i = 0; i < kRuns; ++i) peaks[i] = std::max(peaks[i], std::fabs(window[first + i]));
  }
  return std::ranges::max(peaks);
}

const Silero& network() {
  static const SileroWeights kWeights;
  return kWeights.network();
}

}  // namespace

// The model misses quiet speech, so the gain brings the recent peak into the usual range.
SpeechDetector::Window SpeechDetector::Pass::window_of(const Frame& frame) {
  constexpr float kDecayPerFrame = 0.99F;  // Halves in about two seconds.
  constexpr float kLowestPeak = 0.25F;
  constexpr float kMaxGain = 100;
  Window window{};
  std::ranges::copy(context, window.begin());
  std::ranges::copy(frame, window.begin() + kContextSamples);
  std::ranges::copy(std::span(frame).last(kContextSamples), context.begin());
  level = std::max({level * kDecayPerFrame, kLowestPeak / kMaxGain, peak_of(window)});
  const float gain = std::clamp(level, kLowestPeak, 1.0F) / level;
  for (float& sample : window) sample *= gain;
  return window;
}

std::vector<float> SpeechDetector::Pass::run(std::span<const Window> windows) {
  std::vector<float> probabilities(windows.size());
  if (!windows.empty()) kernels::run(network(), windows[0].data(), state, probabilities);
  return probabilities;
}

// A fading echo gives noise the harmonics of a voice, and leaves its formants as they are.
void SpeechDetector::add_pitch(Frame& frame) {
  constexpr float kFeedback = 0.7F;
  static_assert(kSpeechFrameSamples % kPitchSamples == 0);
  for (size_t first = 0; first < frame.size(); first += kPitchSamples) {
    for (size_t i = 0; i < kPitchSamples; ++i) frame[first + i] = echo_[i] = frame[first + i] + (kFeedback * echo_[i]);
  }
}

void SpeechDetector::run_second_pass(std::span<Frame> frames, std::span<float> probabilities) {
  // Clear speech reaches kSure within a few frames, and so is left alone, with its short pauses.
  constexpr float kSure = 0.99F;
  constexpr int kSureFrames = 16;
  constexpr float kConfident = 0.8F;
  constexpr int kSyllableFrames = 6;
  constexpr int kTrustedFrames = 64;
  // 100 dB under full scale.
  constexpr float kSilence = 1e-5F;

  std::vector<Window> windows;
  std::vector<bool> was_run(frames.size());
  for (size_t index = 0; index < frames.size(); ++index) {
    sure_for_ = probabilities[index] >= kSure ? kSureFrames : std::max(sure_for_ - 1, 0);
    hum_filter_.apply(frames[index]);
    add_pitch(frames[index]);
    const Window window = second_.window_of(frames[index]);
    was_run[index] = sure_for_ == 0 && peak_of(frames[index]) > kSilence;
    if (was_run[index]) windows.push_back(window);
  }
  const std::vector<float> second_probabilities = second_.run(windows);
  auto next = second_probabilities.begin();
  for (size_t index = 0; index < frames.size(); ++index) {
    const float second = was_run[index] ? *next++ : 0;
    syllable_ = second >= kConfident ? std::min(syllable_ + 1, kSyllableFrames) : 0;
    trusted_for_ = syllable_ == kSyllableFrames ? kTrustedFrames : std::max(trusted_for_ - 1, 0);
    if (trusted_for_ > 0) probabilities[index] = std::max(probabilities[index], second);
  }
}

std::vector<float> SpeechDetector::detect(std::span<const float> samples) {
  std::vector<Frame> frames(speech_frames_in(samples.size()));
  std::vector<Window> windows;
  windows.reserve(frames.size());
  for (Frame& frame : frames) {
    const size_t count = std::min(kSpeechFrameSamples, samples.size());
    std::ranges::copy(samples.first(count), frame.begin());
    samples = samples.subspan(count);
    windows.push_back(plain_.window_of(frame));
  }
  std::vector<float> probabilities = plain_.run(windows);
  run_second_pass(frames, probabilities);
  return probabilities;
}

}  // namespace voxport
