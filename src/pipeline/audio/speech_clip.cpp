#include "pipeline/audio/speech_clip.h"

#include <algorithm>

namespace voxport {
namespace {

using Piece = SpeechClip::Piece;

double to_seconds(int64_t samples) { return static_cast<double>(samples) / kRecognizerSampleRate; }

const Piece& piece_at(std::span<const Piece> pieces, double time) {
  const Piece* found = pieces.data();
  for (const Piece& piece : pieces) {
    if (to_seconds(piece.clip_start) <= time) found = &piece;
  }
  return *found;
}

// A time outside the piece goes to its nearer end.
double source_time(const Piece& piece, double time) {
  return to_seconds(piece.source_start) +
         std::clamp(time - to_seconds(piece.clip_start), 0.0, to_seconds(piece.length));
}

}  // namespace

Phrase SpeechClip::place(Phrase phrase) const {
  const double middle = (phrase.start + phrase.end) / 2;
  const Piece& first = piece_at(pieces, std::min(phrase.start + kSpeechPadSeconds, middle));
  const Piece& last = piece_at(pieces, std::max(phrase.end - kSpeechPadSeconds, middle));
  phrase.start = source_time(first, phrase.start);
  phrase.end = std::max(phrase.start, source_time(last, phrase.end));
  for (Word& word : phrase.words) {
    const Piece& piece = piece_at(pieces, (word.start + word.end) / 2);
    word.start = source_time(piece, word.start);
    word.end = source_time(piece, word.end);
  }
  return phrase;
}

TimeSpan SpeechClip::place(TimeSpan span) const {
  const Phrase placed = place(Phrase{.start = span.start, .end = span.end});
  return {placed.start, placed.end};
}

}  // namespace voxport
