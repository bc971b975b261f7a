// Audio as a stream of mono samples at a wanted rate, from a file of any format or from memory.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/monitor.h"

namespace voxport {

// Rates outside these, in Hz, are refused.
constexpr int kMinSampleRate = 100;
constexpr int kMaxSampleRate = 3'072'000;

class AudioSource {
 public:
  AudioSource() = default;
  AudioSource(const AudioSource&) = delete;
  AudioSource& operator=(const AudioSource&) = delete;
  virtual ~AudioSource() = default;

  // The next samples, all finite, a few seconds at most; valid until the next call, and empty only at the end.
  virtual std::span<const float> read() = 0;
  // What the header claims, in seconds; 0 if it does not say.
  virtual double expected_duration() const = 0;
};

// A part of a file, in seconds.
struct AudioRange {
  double offset = 0;
  std::optional<double> duration;
};

// The format is found from the content. What libsndfile cannot read goes through the ffmpeg program. Damage that
// leaves something to read is a note to `monitor`, which must outlive the source. Errors name the file.
std::unique_ptr<AudioSource> open_audio(const fs::path& file, int rate, Monitor& monitor, const AudioRange& range = {});
// Over mono `samples` at `samples_rate`, which must outlive the source.
std::unique_ptr<AudioSource> open_audio(std::span<const float> samples, int samples_rate, int rate, Monitor& monitor);

std::vector<float> read_audio(const fs::path& file, int rate, Monitor& monitor);
std::vector<float> read_audio(const fs::path& file, int rate);

}  // namespace voxport
