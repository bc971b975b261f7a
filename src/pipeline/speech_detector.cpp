#include "pipeline/speech_detector.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "formats/onnx/initializers.h"

namespace voxport {
namespace {

using kernels::Silero;

class SileroWeights {
 public:
  SileroWeights() : tensors_(read_float_initializers(silero_vad_model())) {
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

// Several running maxima, since each waits for its last.
float peak_of(std::span<const float> window) {
  constexpr size_t kRuns = 16;
  static_assert(Silero::kWindowSamples % kRuns == 0);
  std::array<float, kRuns> peaks{};
  for (size_t first = 0; first < window.size(); first += kRuns) {
    for (size_t i = 0; i < kRuns; ++i) peaks[i] = std::max(peaks[i], std::fabs(window[first + i]));
  }
  return std::ranges::max(peaks);
}

}  // namespace

// The model misses quiet speech, so it hears a recording whose recent peak is brought into the usual range.
float SpeechDetector::next_gain(std::span<const float> window) {
  constexpr float kDecayPerFrame = 0.99F;  // Halves in about two seconds.
  constexpr float kLowestPeak = 0.25F;
  constexpr float kMaxGain = 100;
  level_ = std::max({level_ * kDecayPerFrame, kLowestPeak / kMaxGain, peak_of(window)});
  return std::clamp(level_, kLowestPeak, 1.0F) / level_;
}

std::vector<float> SpeechDetector::detect(std::span<const float> samples) {
  static const SileroWeights kWeights;
  std::vector<float> probabilities((samples.size() + kSpeechFrameSamples - 1) / kSpeechFrameSamples);
  std::vector<std::array<float, Silero::kWindowSamples>> windows(probabilities.size());
  if (windows.empty()) return {};
  for (auto& window : windows) {
    const size_t count = std::min(kSpeechFrameSamples, samples.size());
    std::ranges::copy(context_, window.begin());
    std::ranges::copy(samples.first(count), window.begin() + kContextSamples);
    std::ranges::copy(std::span(window).last(kContextSamples), context_.begin());
    samples = samples.subspan(count);
    const float gain = next_gain(window);
    for (float& sample : window) sample *= gain;
  }
  kernels::run(kWeights.network(), windows[0].data(), state_, probabilities);
  return probabilities;
}

}  // namespace voxport
