// Compares a clip's word times with where the detector found speech. Times are seconds on the clip's clock.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/tasks/recognizer.h"

namespace voxport {

// Where a clip has speech, and where it can be cut.
class SpeechMap {
 public:
  // The detector's for each frame. They must outlive it.
  explicit SpeechMap(std::span<const float> probabilities);

  double seconds_in(TimeSpan span) const;
  // From the span's first speech to its last; empty if it has none.
  TimeSpan narrowed(TimeSpan span) const;
  // From one long pause to the next, and counted from the span's start.
  std::vector<TimeSpan> utterances_in(TimeSpan span) const;

  // In the pause after a word's end, or before its start, if there is one.
  std::optional<double> cut_after(double end) const;
  std::optional<double> cut_before(double start) const;
  // In a pause with speech of `span` on both sides: the longer, and the nearer to an end of `mismatch`, the better.
  std::optional<double> cut_inside(TimeSpan span, TimeSpan mismatch) const;
  // `span` in up to three pieces that hold speech, cut at the words beside `gap` whether or not there is a pause.
  std::vector<TimeSpan> pieces_around(TimeSpan span, TimeSpan gap) const;

 private:
  std::span<const float> probabilities_;
  std::vector<TimeSpan> pauses_;
};

// A place where the words do not fit the speech.
struct Mismatch {
  enum class Kind : uint8_t {
    gap,      // Speech with no word on it.
    stray,    // A word or two that a gap separates from the rest of their phrase.
    sparse,   // A phrase with too few letters for its speech.
    crowded,  // More words than could be said in their time.
  };
  Kind kind;
  TimeSpan span;
  double seconds;  // Of speech that has no words, or that the words would need.
};

// From the first word to the last, or the phrase's own times if it has none.
TimeSpan extent_of(const Phrase& phrase);

// The phrases of `parts` are in order, and are all that `span` has.
std::vector<Mismatch> find_mismatches(const SpeechMap& speech, std::span<const Recognition> parts, TimeSpan span);

// Whether `earlier` ends with the words that `later` starts with, and one of the two has too little speech for them.
// They were then said once, and timed wrongly there.
bool duplicates_words(const SpeechMap& speech, const Phrase& earlier, const Phrase& later);

}  // namespace voxport
