// What every speech recognition family offers the pipeline: clips of bounded length in, timed text out.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/monitor.h"
#include "base/options/table.h"
#include "models/tasks/capabilities.h"

namespace voxport {

constexpr int kRecognizerSampleRate = 16000;

// The rows in recognizer.cpp explain the fields.
struct RecognitionOptions {
  std::string language;  // A code from language_code; empty to detect it.
  bool translate = false;
  bool itn = false;
  std::string prompt;
  bool word_times = false;
  int beam_size = 1;  // With hotwords the search keeps at least four paths.
  std::vector<std::string> hotwords;
  double temperature = 0;
  bool timestamps = true;
  NamedOptions family;  // Those that a family declares for itself.
};

// Without the families' own; models/options.h has them all.
OptionTable<RecognitionOptions> shared_recognition_options();

struct RecognitionCapabilities : Capabilities {
  // Why it cannot write this hotword under these options; empty if it can. Valid while the model lives.
  std::function<std::string(std::string_view hotword, const RecognitionOptions& options)> hotword_problem;
};

// In seconds.
struct TimeSpan {
  double length() const { return end - start; }
  bool operator==(const TimeSpan&) const = default;

  double start = 0;
  double end = 0;
};

// What the clips of one recording share. A recognizer may fill in the language, which it then expects in the later
// clips, so they wait for the clip that finds it.
struct RecordingContext {
  RecognitionOptions options;
  std::string detected_language;
};

// What earlier passes over the same live speech gave. A recognizer may ignore it.
struct Guide {
  std::string known;  // The clip starts with these words, which end at `known_seconds`.
  std::string draft;  // These probably follow. Checking them is faster than finding them again.
  double known_seconds = 0;
  bool is_unfinished = false;  // The speech goes on, so a doubtful result is not worth a fallback.
};

struct Clip {
  std::span<const float> samples;  // Mono, in [-1, 1], of any length from one sample to the recognizer's limit.
  RecordingContext* recording;
  // Where the speech detector found speech, from one pause to the next. Empty if that is not known.
  std::span<const TimeSpan> utterances;
  // A second try at speech that went wrong. A doubtful result will be thrown away, so it is not worth a fallback.
  bool is_retry = false;
  const Guide* guide = nullptr;
};

// Times are seconds from the clip's start.
struct Word {
  std::string text;  // With its punctuation, and no space at either end.
  double start = 0;
  double end = 0;
  double confidence = 0;   // From 0 to 1. It is 0 where the graphs give no scores.
  bool estimated = false;  // The model timed only the phrase, whose time was shared out among its words.
};

// How Whisper came to a phrase. The figures are those of its whole window.
struct Decoding {
  // The paper's signs that a window went wrong, or holds no speech.
  bool is_unlikely() const { return mean_log_probability < -1; }
  bool is_repetitive() const { return compression_ratio > 2.4; }
  bool sounds_silent() const { return no_speech_probability > 0.6; }

  std::vector<int64_t> tokens;  // With the timestamps around the text.
  double mean_log_probability = 0;
  double no_speech_probability = 0;
  double compression_ratio = 0;
  double temperature = 0;
};

struct Phrase {
  double start = 0;
  double end = 0;
  std::string text;         // Never empty, with no space at either end.
  std::vector<Word> words;  // If word times were asked for: the text, in order, but for its spaces.
  std::optional<Decoding> decoding;
};

struct Recognition {
  std::vector<Phrase> phrases;
  // Empty where the model does not say.
  std::string language;
  std::string emotion;
  std::string event;
  // The times at which another language starts. A clip that has any is not decoded: its parts are to be given apart.
  std::vector<double> language_changes;
};

struct RecognizerLimits {
  double clip_seconds = 30;
  // A clip costs the same whatever its length, so stretches of speech should be packed into few. The clips of a
  // recording must then arrive in order.
  bool fixed_window = false;
  // It takes speech that is much softer than the rest of a clip for the background, and leaves it out.
  bool skips_soft_speech = false;
  // The most that one call should be given; the seconds count padding to the longest clip.
  int batch_clips = 1;
  double batch_seconds = 30;
  double quick_seconds = 30;  // A longer clip may cost much more.
  // For a model that takes longer clips than it does well with: the longest, unless the user chooses.
  std::optional<double> usual_clip_seconds;
};

class Recognizer {
 public:
  Recognizer() = default;
  Recognizer(const Recognizer&) = delete;
  Recognizer& operator=(const Recognizer&) = delete;
  virtual ~Recognizer() = default;

  virtual RecognizerLimits limits() const = 0;
  virtual RecognitionCapabilities capabilities() const = 0;
  // One result for each clip, which owes nothing to the others. Several threads may call it at once.
  virtual std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& monitor) const = 0;
};

}  // namespace voxport
