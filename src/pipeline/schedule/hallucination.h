// Recognizes text that a model invented. `parts` are what it gave for `span` of a clip, each with one phrase.
#pragma once

#include "pipeline/schedule/coverage.h"

namespace voxport {

// A repetition loop, or a text for what was only a short noise.
bool is_hallucination(const SpeechMap& speech, std::span<const Recognition> parts, TimeSpan span);

// The stricter test for a retry. The detector also takes coughs and laughter for speech, and a model that is given
// only those invents words with a low confidence.
bool is_confident(std::span<const Recognition> parts);

// For a clip that was cut inside a word: removes the doubtful words that a model gives for the word's second half.
void drop_half_word(Phrase& phrase);

}  // namespace voxport
