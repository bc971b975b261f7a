// Audio as a stream of mono samples at a wanted rate, from a file of any format or from memory.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/monitor.h"

namespace voxport {

class Descriptor;

// Rates outside these, in Hz, are refused.
constexpr int kMinSampleRate = 100;
constexpr int kMaxSampleRate = 3'072'000;

// What one of a source's runs of samples is. Each counts from 1, and is 0 unless there are runs for others too.
struct AudioLabel {
  int track = 0;
  int channel = 0;

  auto operator<=>(const AudioLabel&) const = default;
};

// A part of a recording that the transcript may lack or have wrong.
struct Warning {
  double start = 0;
  double end = 0;
  std::string message;  // One sentence, which names the times but not the recording.
};

// A source that wraps another must pass on `separate` and `warnings`, or a file's other tracks are left out.
class AudioSource {
 public:
  AudioSource() = default;
  AudioSource(const AudioSource&) = delete;
  AudioSource& operator=(const AudioSource&) = delete;
  virtual ~AudioSource() = default;

  // At most once, before the first read. From then on there is a run of samples for each label: one for each track and
  // channel that the options ask for. `language` is a tag or empty, and chooses among tracks that are alternatives.
  virtual std::vector<AudioLabel> separate(std::string_view /*language*/) { return {{}}; }
  // The next samples, all finite, a few seconds at most; valid until the next call, and empty only at the end.
  // They are one run, or after `separate` several of equal length, one after the other.
  virtual std::span<const float> read() = 0;
  // What the header claims, in seconds; 0 if it does not say.
  virtual double expected_duration() const = 0;
  // After the end: where sound was lost. The monitor has been told of each.
  virtual std::vector<Warning> warnings() const { return {}; }

  // True for a pipe, whose samples may come only as they are recorded.
  virtual bool live() const { return false; }
  // Waits a moment. True if read would not wait.
  virtual bool ready() { return true; }
};

// A part of a file, in seconds.
struct AudioRange {
  double offset = 0;
  std::optional<double> duration;
};

constexpr int kMixedChannels = 0;
constexpr int kEachChannel = -1;

struct AudioOptions {
  int channel = kMixedChannels;  // One of the two above, or a channel's number, from 1.
  // If set, there is no header, and the samples are signed 16-bit little-endian integers at this rate.
  std::optional<int> raw_rate;
  int raw_channels = 1;
  // An audio track's number, from 1. With 0, one of several in different languages is chosen, or else all are read.
  int track = 0;
};

// The format is found from the content. What libsndfile cannot read goes through the ffmpeg program. Damage that
// leaves something to read is a note to `monitor`, which must outlive the source. Errors name the file.
std::unique_ptr<AudioSource> open_audio(const fs::path& file, int rate, Monitor& monitor, const AudioRange& range = {},
                                        const AudioOptions& options = {});
// The same for an open file or pipe, which errors call `name`. Nothing else may read it meanwhile.
std::unique_ptr<AudioSource> open_audio(const Descriptor& input, const std::string& name, int rate, Monitor& monitor,
                                        const AudioRange& range = {}, const AudioOptions& options = {});
// Over `samples` at `samples_rate`, which must outlive the source, and interleave the options' `raw_channels`.
std::unique_ptr<AudioSource> open_audio(std::span<const float> samples, int samples_rate, int rate, Monitor& monitor,
                                        const AudioRange& range = {}, const AudioOptions& options = {},
                                        const std::string& name = "the audio");

std::vector<float> read_audio(const fs::path& file, int rate, Monitor& monitor);
std::vector<float> read_audio(const fs::path& file, int rate);

}  // namespace voxport
