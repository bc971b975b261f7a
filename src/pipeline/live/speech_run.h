// Unbroken audio of one utterance that still has words to give. Times are seconds on the session's clock.
#pragma once

#include "pipeline/audio/speech_clip.h"
#include "pipeline/audio/speech_detector.h"

namespace voxport {

// After its last speech, a run keeps this much. A fading sound needs it, and the model to see that the word has ended.
constexpr double kTrailingSeconds = 0.32;

struct SpeechRun {
  double start() const { return static_cast<double>(first_sample) / kRecognizerSampleRate; }
  double seconds() const { return static_cast<double>(samples.size()) / kRecognizerSampleRate; }
  double end() const { return start() + seconds(); }

  // Only the last frame may be incomplete.
  void add(std::span<const float> frame, float probability);
  // Takes off what comes before the frame nearest to `time`, and returns it.
  SpeechRun cut_before(double time);
  // Appends itself as a piece.
  void add_to(SpeechClip& clip) const;

  double speech_seconds(TimeSpan span) const;
  // Its start, if it has no speech.
  double end_of_speech() const;
  // Where a cut in that span is least likely to split a word.
  double best_cut(TimeSpan span) const;

  int64_t utterance = 0;
  int64_t first_sample = 0;
  std::vector<float> samples;
  std::vector<float> speech;  // The probability of each frame.
  bool is_closed = false;     // It gets no more audio.
  bool ends_utterance = false;

 private:
  size_t frame_at(double time) const;
};

}  // namespace voxport
