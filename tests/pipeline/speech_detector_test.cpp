// Our Silero against its makers' file in ONNX Runtime, on every SIMD target that this CPU has.
#include "pipeline/speech_detector.h"

#include "kernels/targets.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "audio/source.h"
#include "engine/engine.h"
#include "support/support.h"

namespace voxport {
namespace {

constexpr int64_t kFrame = kSpeechFrameSamples;

// Speech, digital silence, noise and speech again, ending inside a frame. A click every three seconds makes the
// detector leave the level alone.
std::vector<float> recording() {
  const std::vector<float> speech = read_audio(source_path("samples/hello.flac"), 16000);
  const Tensor noise = random_tensor({20 * kFrame}, 1, 0.05F);
  std::vector<float> samples = speech;
  samples.resize(samples.size() + (20 * kFrame));
  samples.insert(samples.end(), noise.values<float>().begin(), noise.values<float>().end());
  samples.insert(samples.end(), speech.begin(), speech.end());
  samples.resize((samples.size() / kFrame * kFrame) - 101);
  for (size_t i = 0; i < samples.size(); i += 100 * kFrame) samples[i] = 1;
  return samples;
}

Tensor makers_probabilities(std::vector<float> samples) {
  constexpr int64_t kContext = 64;
  const int64_t frames = (std::ssize(samples) + kFrame - 1) / kFrame;
  samples.resize(frames * kFrame);
  samples.insert(samples.begin(), kContext, 0);
  const Tensor windows = Tensor::zeros(DType::f32, {frames, kContext + kFrame});
  for (int64_t frame = 0; frame < frames; ++frame)
    std::copy_n(&samples[frame * kFrame], kContext + kFrame, windows.row(frame).values<float>().begin());
  const Tensor state = Tensor::zeros(DType::f32, {1, 1, 128});
  return Engine::open()->load_bytes(silero_vad_model())->run({windows, state, state}).at(0);
}

TEST(SpeechDetector, GivesItsMakersProbabilities) {
  const std::vector<float> samples = recording();
  const Tensor expected = makers_probabilities(samples);
  EXPECT_GT(std::ranges::max(expected.values<float>()), 0.95);
  EXPECT_LT(std::ranges::min(expected.values<float>()), 0.05);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_LT(relative_difference(Tensor::of(SpeechDetector().detect(samples)), expected), 1e-4)
        << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(SpeechDetector, GivesTheSameBitsAFewFramesAtATimeAndSideBySide) {
  const std::vector<float> samples = recording();
  std::vector<float> whole;
  std::thread other([&] { whole = SpeechDetector().detect(samples); });
  SpeechDetector detector;
  std::vector<float> pieces;
  std::span<const float> rest = samples;
  for (size_t frames = 0; !rest.empty(); ++frames) {
    const size_t count = std::min(frames * kFrame, rest.size());
    std::ranges::copy(detector.detect(rest.first(count)), std::back_inserter(pieces));
    rest = rest.subspan(count);
  }
  other.join();
  EXPECT_EQ(pieces, whole);
}

}  // namespace
}  // namespace voxport
