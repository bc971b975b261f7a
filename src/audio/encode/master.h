// Audio that can be finished only when all of it is there: at a given loudness, or as an audiobook. It waits in a file,
// and the ffmpeg program does the work. Nothing of a book's text reaches ffmpeg's arguments.
#pragma once

#include "audio/encode/encoder.h"
#include "base/files/output.h"

namespace voxport {

// In LUFS. Speech cannot be made louder than the second without being crushed.
constexpr double kLeastLoudness = -40;
constexpr double kMostLoudness = -12;

struct AudiobookFacts {
  struct Chapter {
    std::string title;
    int64_t start = 0;  // In samples.
  };

  std::string title;
  std::string author;
  std::string cover;  // The content of an image file.
  std::vector<Chapter> chapters;
};

class Master {
 public:
  // The audio waits in a hidden folder, in or beside `folder`. Throws if there is no ffmpeg.
  Master(int rate, const fs::path& folder, Monitor& monitor);

  void write(std::span<const int16_t> samples);
  // After the last samples. The loudness is that of ITU-R BS.1770, and a limiter keeps the peaks 3 dB under full scale.
  // A lossy codec takes up to a decibel away and overshoots the peaks, so `open_lossy` is tried first.
  // What it takes is added, and the limiter is lowered if the peaks come too near full scale.
  using OpenEncoder = std::function<std::unique_ptr<AudioEncoder>(const ByteSink&)>;
  void set_loudness(double lufs, const OpenEncoder& open_lossy);
  // The same, with the codec of `make_m4b`.
  void set_m4b_loudness(double lufs, std::optional<int> kilobits);

  // Then one of these.
  void encode(AudioEncoder& encoder) const { encode(speech_input(), encoder); }
  void make_m4b(const AudiobookFacts& facts, std::optional<int> kilobits, const ByteSink& sink);

 private:
  using Arguments = std::vector<std::string>;
  // Writes the input through the filter and a lossy codec.
  using Trial = std::function<void(const Arguments& input, const fs::path& file)>;
  struct Levels {
    double lufs = 0;
    double peak = 0;  // In dB of full scale, between the samples too.
  };

  // Returns what it logged last. `output` gets what it prints.
  std::string run_ffmpeg(const Arguments& arguments,
                         const std::function<void(std::span<const char>)>& output = {}) const;
  double seconds() const { return static_cast<double>(speech_.size()) / sizeof(int16_t) / rate_; }
  Arguments speech_input() const;
  Arguments speech_start() const;
  std::string aac_options(int bits_per_second) const;
  int aac_rate_for(std::optional<int> kilobits) const;
  void encode(Arguments input, AudioEncoder& encoder) const;
  Levels measure(Arguments input, std::string_view filter, bool with_peak = false) const;
  Levels try_codec(const Trial& trial, const Arguments& input) const;
  double loss_in(const Trial& trial) const;
  double peak_in(const Trial& trial) const;
  // Sets the filter, and returns by how much the loudness is still above `lufs`.
  double correct_gain(double& gain, double most_gain, double limit, double lufs);
  void reach_loudness(double lufs, const Trial& trial);
  // Empty if ffmpeg cannot read it.
  fs::path cover_file(std::string_view image) const;

  fs::path ffmpeg_;
  int rate_;
  Monitor& monitor_;
  StagedFolder scratch_;
  OutputFile speech_;
  std::string filter_ = "anull";
};

}  // namespace voxport
