#include "pipeline/speech_detector.h"

#include <algorithm>
#include <cmath>

namespace voxport {
namespace {

constexpr int64_t kStateWidth = 128;

}  // namespace

SpeechDetector::SpeechDetector(const Session& model)
    : model_(&model),
      context_(kContextSamples),
      hidden_(Tensor::zeros(DType::f32, {1, 1, kStateWidth})),
      cell_(Tensor::zeros(DType::f32, {1, 1, kStateWidth})) {}

// The model misses quiet speech, so it hears a recording whose recent peak is brought into the usual range.
float SpeechDetector::next_gain(std::span<const float> window) {
  constexpr float kDecayPerFrame = 0.99F;  // Halves in about two seconds.
  constexpr float kLowestPeak = 0.25F;
  constexpr float kMaxGain = 100;
  level_ = std::max(level_ * kDecayPerFrame, kLowestPeak / kMaxGain);
  for (const float sample : window) level_ = std::max(level_, std::fabs(sample));
  return std::clamp(level_, kLowestPeak, 1.0F) / level_;
}

std::vector<float> SpeechDetector::detect(std::span<const float> samples) {
  if (samples.empty()) return {};
  const auto frames = static_cast<int64_t>((samples.size() + kSpeechFrameSamples - 1) / kSpeechFrameSamples);
  const Tensor windows = Tensor::zeros(DType::f32, {frames, kContextSamples + kSpeechFrameSamples});
  for (int64_t frame = 0; frame < frames; ++frame) {
    const std::span<float> window = windows.row(frame).values<float>();
    const size_t count = std::min(kSpeechFrameSamples, samples.size());
    std::ranges::copy(context_, window.begin());
    std::ranges::copy(samples.first(count), window.begin() + kContextSamples);
    std::ranges::copy(window.last(kContextSamples), context_.begin());
    samples = samples.subspan(count);
    const float gain = next_gain(window);
    for (float& sample : window) sample *= gain;
  }
  const std::vector<Tensor> outputs = model_->run({windows, hidden_, cell_});
  hidden_ = outputs.at(1);
  cell_ = outputs.at(2);
  const std::span<const float> probabilities = outputs[0].values<const float>();
  return {probabilities.begin(), probabilities.end()};
}

}  // namespace voxport
