// What a recognizer is given at once: stretches of one recording, joined, and the way back to the recording's clock.
#pragma once

#include <vector>

#include "models/tasks/recognizer.h"

namespace voxport {

// Kept on either side of speech: the detector is late for a soft first sound and early for a fading last one.
constexpr double kSpeechPadSeconds = 0.512;

// In seconds: the pause that ends an utterance of live input.
constexpr double kUsualPause = 0.7;
constexpr double kShortestEndingPause = 0.1;
constexpr double kLongestEndingPause = 60;

struct SpeechClip {
  // An unbroken stretch, in samples.
  struct Piece {
    int64_t clip_start;
    int64_t source_start;
    int64_t length;

    bool operator==(const Piece&) const = default;
  };

  double seconds() const { return static_cast<double>(samples.size()) / kRecognizerSampleRate; }
  // On the recording's clock.
  double start() const { return static_cast<double>(pieces.front().source_start) / kRecognizerSampleRate; }
  // From the clip's clock to the recording's. A phrase that reaches only into the padding beyond a seam stays on its
  // own side, so that it does not cover the gap that was taken out there, and a word crosses no seam.
  Phrase place(Phrase phrase) const;
  TimeSpan place(TimeSpan span) const;

  std::vector<float> samples;
  std::vector<Piece> pieces;  // In order; at least one.
  size_t track = 0;           // Of the source.
  // The detector's probability of speech for each frame; empty without a detector.
  std::vector<float> speech;
  std::optional<Guide> guide;
};

// What a clip holds, on the clip's clock.
struct ClipResult {
  std::vector<Recognition> parts;  // In order of time; each in one language.
  std::vector<TimeSpan> missed;    // Speech that gave no words.
};

}  // namespace voxport
