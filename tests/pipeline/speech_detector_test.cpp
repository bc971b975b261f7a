// Our Silero against its makers' file in ONNX Runtime, on every SIMD target that this CPU has.
#include "pipeline/audio/speech_detector.h"

#include "kernels/targets.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <thread>

#include "audio/source.h"
#include "engine/engine.h"
#include "kernels/dispatch.h"
#include "support/support.h"

namespace voxport {
namespace {

constexpr int64_t kFrameSamples = kSpeechFrameSamples;

// Speech, digital silence, noise and speech again, ending inside a frame. A click every three seconds makes the
// detector leave the level alone.
std::vector<float> recording() {
  const std::vector<float> speech = read_audio(source_path("samples/hello.flac"), 16000);
  const Tensor noise = random_tensor({20 * kFrameSamples}, 1, 0.05F);
  std::vector<float> samples = speech;
  samples.resize(samples.size() + (20 * kFrameSamples));
  samples.insert(samples.end(), noise.values<float>().begin(), noise.values<float>().end());
  samples.insert(samples.end(), speech.begin(), speech.end());
  samples.resize((samples.size() / kFrameSamples * kFrameSamples) - 101);
  for (size_t i = 0; i < samples.size(); i += 100 * kFrameSamples) samples[i] = 1;
  return samples;
}

Tensor makers_probabilities(std::vector<float> samples) {
  constexpr int64_t kContext = 64;
  const int64_t frames = (std::ssize(samples) + kFrameSamples - 1) / kFrameSamples;
  samples.resize(frames * kFrameSamples);
  samples.insert(samples.begin(), kContext, 0);
  const Tensor windows = Tensor::zeros(DType::f32, {frames, kContext + kFrameSamples});
  for (int64_t frame = 0; frame < frames; ++frame)
    std::copy_n(&samples[frame * kFrameSamples], kContext + kFrameSamples, windows.row(frame).values<float>().begin());
  const Tensor state = Tensor::zeros(DType::f32, {1, 1, 128});
  return Engine::open()->load_bytes(silero_vad_model())->run({windows, state, state}).at(0);
}

TEST(SpeechDetector, GivesItsMakersProbabilities) {
  const std::vector<float> samples = recording();
  const Tensor expected = makers_probabilities(samples);
  EXPECT_GT(std::ranges::max(expected.values<float>()), 0.95);
  EXPECT_LT(std::ranges::min(expected.values<float>()), 0.05);
  for (const int64_t target : kernels::usable_targets(kernels::UsesAmx::no)) {
    kernels::force_target(target);
    EXPECT_LT(relative_difference(Tensor::of(SpeechDetector().detect(samples)), expected), 1e-4)
        << hwy::TargetName(target);
  }
  kernels::force_target(0);
}

// With harmonics that fall off as a buzz's do; a pitch of 0 is DC.
std::vector<float> with_hum(std::vector<float> samples, double pitch, int harmonics) {
  for (size_t i = 0; i < samples.size(); ++i) {
    samples[i] *= 0.02F;
    for (int number = 1; number <= harmonics; ++number) {
      const double angle = 2 * std::numbers::pi * pitch * number * static_cast<double>(i) / 16000;
      samples[i] += static_cast<float>(0.2 * std::cos(angle) / number);
    }
  }
  return samples;
}

double speech_frames(const std::vector<float>& samples) {
  const std::vector<float> probabilities = SpeechDetector().detect(samples);
  // Silero takes the onset of any steady pitch for a syllable.
  return static_cast<double>(
      std::count_if(probabilities.begin() + 8, probabilities.end(), [](float each) { return each >= 0.5F; }));
}

TEST(SpeechDetector, HearsSoftSpeechUnderHumAndNoneInTheHumAlone) {
  const std::vector<float> speech = read_audio(source_path("samples/hello.flac"), 16000);
  for (const auto& [pitch, harmonics] : {std::pair(0.0, 1), {50.0, 3}, {60.0, 4}, {50.01, 20}, {59.99, 20}}) {
    EXPECT_GT(speech_frames(with_hum(speech, pitch, harmonics)), 0.85 * speech_frames(speech)) << pitch;
    EXPECT_EQ(speech_frames(with_hum(std::vector<float>(speech.size()), pitch, harmonics)), 0) << pitch;
  }
}

TEST(SpeechDetector, GivesTheSameBitsAFewFramesAtATimeAndSideBySide) {
  std::vector<float> samples = with_hum(read_audio(source_path("samples/hello.flac"), 16000), 50, 20);
  std::ranges::copy(recording(), std::back_inserter(samples));
  std::vector<float> whole;
  std::thread other([&] { whole = SpeechDetector().detect(samples); });
  SpeechDetector detector;
  std::vector<float> pieces;
  std::span<const float> rest = samples;
  for (size_t frames = 0; !rest.empty(); ++frames) {
    const size_t count = std::min<size_t>(frames * kFrameSamples, rest.size());
    std::ranges::copy(detector.detect(rest.first(count)), std::back_inserter(pieces));
    rest = rest.subspan(count);
  }
  other.join();
  EXPECT_EQ(pieces, whole);
}

}  // namespace
}  // namespace voxport
