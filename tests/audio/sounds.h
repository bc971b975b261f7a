// Tones in files of any format, for the tests of reading.
#pragma once

#include <cmath>
#include <numbers>
#include <thread>

#include "audio/decode/decoder.h"
#include "audio/ffmpeg.h"
#include "audio/source.h"
#include "base/os/pipe.h"
#include "base/os/process.h"
#include "support/support.h"

namespace voxport {

constexpr int kRate = 16000;
constexpr double kPitch = 440;

inline std::vector<float> tone(double seconds, int rate = kRate) {
  std::vector<float> samples(std::lround(seconds * rate));
  double index = 0;
  for (float& sample : samples)
    sample = static_cast<float>(0.5 * std::sin(2 * std::numbers::pi * kPitch * index++ / rate));
  return samples;
}

// The amplitude of that tone, whatever its phase.
inline double strength(std::span<const float> samples) {
  double sine = 0;
  double cosine = 0;
  double index = 0;
  for (const float sample : samples) {
    const double angle = 2 * std::numbers::pi * kPitch * index++ / kRate;
    sine += sample * std::sin(angle);
    cosine += sample * std::cos(angle);
  }
  return 2 * std::hypot(sine, cosine) / index;
}

inline double difference(std::span<const float> actual, std::span<const float> expected) {
  return relative_difference(Tensor::of(actual, {std::ssize(actual)}), Tensor::of(expected, {std::ssize(expected)}));
}

inline std::string wav(const std::vector<float>& interleaved, uint32_t rate = kRate, uint32_t channels = 1) {
  const auto word = [](uint32_t value) { return std::string(reinterpret_cast<const char*>(&value), 4); };
  const auto size = static_cast<uint32_t>(4 * interleaved.size());
  std::string bytes = "RIFF" + word(36 + size) + "WAVEfmt " + word(16) + word(3 | (channels << 16U)) + word(rate) +
                      word(4 * rate * channels) + word((4 * channels) | (32U << 16U)) + "data" + word(size);
  if (size > 0) bytes.append(reinterpret_cast<const char*>(interleaved.data()), size);
  return bytes;
}

// Each channel is the tone times its gain.
inline std::vector<float> spread(const std::vector<float>& mono, const std::vector<float>& gains) {
  std::vector<float> interleaved;
  for (const float sample : mono) {
    for (const float gain : gains) interleaved.push_back(gain * sample);
  }
  return interleaved;
}

inline std::vector<float> drain(AudioSource& source) {
  std::vector<float> samples;
  for (auto block = source.read(); !block.empty(); block = source.read()) {
    samples.insert(samples.end(), block.begin(), block.end());
  }
  return samples;
}

struct Audio : testing::Test {
  // Three seconds of the tone, as ffmpeg writes them with these options.
  std::string encoded(std::string_view options) {
    std::vector<std::string> arguments{"-y", "-i", folder.write("tone.wav", wav(tone(3))).string()};
    for (const std::string_view word : split(options, ' ')) arguments.emplace_back(word);
    arguments.push_back((folder / "encoded").string());
    std::string log;
    Process ffmpeg(find_ffmpeg(), arguments, Descriptor::open("/dev/null"),
                   [&](std::string_view line) { log += line; });
    EXPECT_EQ(ffmpeg.wait(monitor), 0) << log;
    return std::string(Bytes::map(folder / "encoded").view());
  }

  std::vector<float> read(std::string_view content, const fs::path& name = "input") {
    monitor.notes.clear();
    return read_audio(folder.write(name, content), kRate, monitor);
  }

  // What `use` makes of the content as it comes through a pipe, in pieces of that size.
  template <class Use>
  auto through_pipe(std::string_view content, size_t piece, const Use& use) {
    monitor.notes.clear();
    auto [writing, reading] = connected_sockets();
    const std::jthread writer([content, piece, end = std::move(writing)] {
      for (std::string_view rest = content; !rest.empty();) {
        const std::optional<size_t> sent = send_some(end, rest.substr(0, piece));
        if (!sent) break;
        rest.remove_prefix(*sent);
      }
      stop_sending(end);
    });
    const Descriptor input = std::move(reading);
    return use(*open_audio(input, "the pipe", kRate, monitor));
  }

  std::vector<float> piped(std::string_view content, size_t piece = 4096) {
    return through_pipe(content, piece, drain);
  }

  std::string refusal(std::string_view content, const fs::path& name = "input") {
    return error_of([&] { read(content, name); });
  }

  TemporaryFolder folder;
  RecordingMonitor monitor;

 protected:
  void SetUp() override { testing::internal::CaptureStderr(); }
  void TearDown() override { EXPECT_EQ(testing::internal::GetCapturedStderr(), ""); }
};

}  // namespace voxport
