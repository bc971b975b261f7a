// A window's tokens as the phrases and words of a clip.
#pragma once

#include "models/tasks/recognizer.h"
#include "models/whisper/hypothesis.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport::whisper {

// The part of a clip that a window covers.
struct WindowAudio {
  std::span<const float> clip;
  int64_t first_sample = 0;

  std::span<const float> samples() const { return clip.subspan(first_sample); }
  // Of the encoder's positions, which are also the steps of the timestamps.
  int64_t steps() const;
  // On the clip's clock.
  double seconds(int64_t step) const;
};

// How well zlib compresses a text, which reveals one that repeats itself.
double compression_ratio(const std::string& text);

// One for each span, perhaps with no text. `metrics` gives all of their `decoding` but the tokens.
std::vector<Phrase> phrases_of(const Hypothesis& hypothesis, std::span<const Hypothesis::Span> spans,
                               const ByteBpe& text, const WindowAudio& audio, const Decoding& metrics);

// Gives those phrases their words, and narrows them to these. `starts` has the step at which each token starts, and
// then the end. If it is empty, each phrase's sound is divided evenly among its letters.
void add_words(std::span<Phrase> phrases, const Hypothesis& hypothesis, std::span<const Hypothesis::Span> spans,
               const ByteBpe& text, const WindowAudio& audio, std::span<const int64_t> starts);

}  // namespace voxport::whisper
