// Text as a Piper voice was given it in training: phonemes, with the punctuation that ends each clause.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/piper/phonemizer.h"
#include "models/piper/voice.h"
#include "models/tasks/synthesizer.h"

namespace voxport::piper {

struct Pronunciation {
  std::u32string phonemes;  // None if nothing can be said.
  std::u32string unsaid;
};

std::vector<Pronunciation> pronounce(std::span<const Utterance> utterances, const Voice& voice,
                                     const Phonemizer& espeak, const Monitor& monitor);
// The characters that `pronounce` would leave out wherever they stood.
std::u32string unpronounceable(std::string_view text, const Voice& voice, const Phonemizer& espeak,
                               const Monitor& monitor);
// For a voice that reads letters.
Pronunciation spell(std::string_view text, const Voice& voice);

}  // namespace voxport::piper
