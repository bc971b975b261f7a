#include "audio/encode/encoder.h"

#include <atomic>
#include <cmath>
#include <numbers>

#include "audio/source.h"
#include "support/support.h"

namespace voxport {
namespace {

constexpr int kEncoderRate = 22050;
constexpr double kPitch = 440;

std::vector<int16_t> pcm_tone(int seconds) {
  std::vector<float> samples(seconds * kEncoderRate);
  for (size_t i = 0; i < samples.size(); ++i)
    samples[i] = 0.5 * std::sin(2 * std::numbers::pi * kPitch * i / kEncoderRate);
  return to_pcm16(samples);
}

TEST(Encoder, KeepsLengthAndPitchAtAnotherRate) {
  const TemporaryFolder folder;
  const std::vector<std::pair<AudioFormat, std::optional<int>>> cases{
      {AudioFormat::wav, 24000}, {AudioFormat::opus, {}}, {AudioFormat::aac, {}}, {AudioFormat::aac, 24000}};
  for (const auto& [format, rate] : cases) {
    std::string content;
    const auto encoder =
        AudioEncoder::open(format, kEncoderRate, {.append = [&](auto bytes) { content += bytes; }}, {.rate = rate});
    for (const int seconds : {1, 0, 2}) encoder->write(pcm_tone(seconds));
    encoder->finish();
    const std::vector<float> samples = read_audio(folder.write("sound", content), 16000);
    // An AAC stream cannot say how much the encoder put around it.
    ASSERT_NEAR(samples.size(), 48000, format == AudioFormat::aac ? 1600 : 2);
    int rises = 0;
    for (size_t i = 8000; i < 40000; ++i) rises += samples[i] < 0 && samples[i + 1] >= 0 ? 1 : 0;
    EXPECT_NEAR(rises, 2 * kPitch, 1);
  }
}

TEST(Encoder, PassesAacOnBeforeItIsFinishedAndCanBeAbandoned) {
  std::atomic<int> frames = 0;
  const auto encoder =
      AudioEncoder::open(AudioFormat::aac, kEncoderRate, {.append = [&](auto /*frame*/) { ++frames; }});
  encoder->write(pcm_tone(1));
  // Of the 21 that there are in a second.
  constexpr int kMostFrames = 15;
  EXPECT_TRUE(eventually([&] { return frames >= kMostFrames; }));
}

TEST(Encoder, ReportsWhatStopsAac) {
  const auto encode = [] {
    const auto encoder =
        AudioEncoder::open(AudioFormat::aac, kEncoderRate, {.append = [](auto) { fail("disk full"); }});
    encoder->write(pcm_tone(60));
    encoder->finish();
  };
  EXPECT_EQ(error_of(encode), "disk full");
  const ScopedVariable ffmpeg("VOXPORT_FFMPEG", "false");
  EXPECT_THAT(error_of(encode), HasSubstr("ffmpeg ended with status 1"));
}

}  // namespace
}  // namespace voxport
