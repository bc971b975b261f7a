// From the timed pieces that any model gives to words, and fitting those to the pauses in the sound.
#pragma once

#include "models/tasks/recognizer.h"

namespace voxport {

struct TimedPiece {
  std::string bytes;  // Perhaps a part of a character.
  double start = 0;
  double end = 0;
  double probability = 0;
};

// The words are those of split_words. A word's times and confidence come from its letters, not from its punctuation.
// Its confidence is the probability of its least likely piece.
std::vector<Word> words_of(std::span<const TimedPiece> pieces);

// The quiet stretches of a clip. A model marks where a word is, but hardly where it stops.
class Pauses {
 public:
  explicit Pauses(std::span<const float> samples);

  // For words whose times leave no gaps: cuts each pause out of the word that holds it.
  void trim_words(std::span<Word> words) const;
  // Lets each word last until the next word or pause, and no longer than `limit`.
  void extend_words(std::span<Word> words, double limit) const;
  // The time by which that fraction of the sound between `start` and `end` has passed.
  double time_at(double fraction, double start, double end) const;

 private:
  struct Pause {
    double start;
    double end;
  };
  // When the level falls far below the word's own for as long as a pause. This finds pauses where the noise varies.
  double fade_time(const Word& word) const;

  std::vector<double> levels_;
  std::vector<Pause> pauses_;
};

}  // namespace voxport
