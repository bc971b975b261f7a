// Joins the lines of one text as they come: into audio with its pauses and chapters, and into captions.
#pragma once

#include <set>

#include "audio/encode/master.h"
#include "pipeline/speak/captions.h"
#include "pipeline/speak/options.h"

namespace voxport {

class Assembly {
 public:
  // All the arguments must outlive it. Audio that has to wait for its end is kept in `folder`.
  Assembly(const Script& script, const SpeakOptions& options, int rate, const ByteSink& sink, const fs::path& folder,
           Monitor& monitor);

  // Whether somebody gets the audio as it is made.
  bool is_streaming() const { return !sink_.overwrite && !master_; }
  bool is_empty() const { return !has_begun_ && bins_ == 0; }

  void add_unsaid(std::u32string_view characters);
  // The next samples of a line that is not finished.
  void stream(const ScriptLine& line, std::span<const float> samples);
  void add(const ScriptLine& line, const Speech& speech);
  // Throws NothingToSay if it is empty.
  void finish();
  // After that, if the options ask for them: in the format that the file's name ends in.
  std::string subtitles(const fs::path& file);

  SpeakReport report;

 private:
  void begin_line();
  void write(std::span<const int16_t> samples);
  void write_silence(double seconds);
  std::unique_ptr<AudioEncoder> open_encoder(const ByteSink& sink) const;
  void finish_audio();

  const Script& script_;
  const SpeakOptions& options_;
  int rate_;
  const ByteSink& sink_;
  std::optional<Master> master_;
  std::unique_ptr<AudioEncoder> encoder_;
  std::set<char32_t> unsaid_;
  bool has_begun_ = false;
  // What is to come before the next sound.
  double pause_ = 0;
  std::string chapter_;
  // In samples: of the whole, and of the line.
  int64_t written_ = 0;
  size_t streamed_ = 0;
  AudiobookFacts book_;
  Captions captions_;
  // Of a spectrogram.
  std::vector<float> frames_;
  int64_t bins_ = 0;
};

}  // namespace voxport
